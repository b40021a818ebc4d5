#include "inspect/rights.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <sstream>
#include <string>
#include <system_error>

#include "inspect/live_target.h"

namespace rocprofd::inspect {
namespace {

std::vector<uint32_t> NumbersOf(const std::string& status, const std::string& key) {
  const size_t found = status.find("\n" + key + ":");
  if (found == std::string::npos) return {};
  const size_t start = found + key.size() + 2;
  std::istringstream line(status.substr(start, status.find('\n', start) - start));
  std::vector<uint32_t> numbers;
  for (uint32_t number = 0; line >> number;) numbers.push_back(number);
  return numbers;
}

}  // namespace

Rights RightsOf(int folder, uid_t owner) {
  const std::string status = ReadProcFile(UniqueFd(openat(folder, "status", O_RDONLY)));
  const std::vector<uint32_t> uids = NumbersOf(status, "Uid"), gids = NumbersOf(status, "Gid");
  struct stat memory;
  if (uids.empty() || gids.empty() || fstatat(folder, "mem", &memory, 0) != 0)
    throw std::runtime_error("it has just ended");
  if (memory.st_uid != owner || std::ranges::count(uids, owner) != std::ssize(uids))
    throw std::runtime_error("it is set-uid or not dumpable, so even its user may not read it");
  return {owner, gids[0], NumbersOf(status, "Groups")};
}

void Assume(const Rights& rights) {
  if (getuid() != rights.uid && (setgroups(rights.groups.size(), rights.groups.data()) != 0 ||
                                 setresgid(rights.gid, rights.gid, rights.gid) != 0 ||
                                 setresuid(rights.uid, rights.uid, rights.uid) != 0)) {
    throw std::system_error(errno, std::generic_category(),
                            "the daemon needs CAP_SETUID and CAP_SETGID to read it as its user");
  }
  __user_cap_header_struct header{.version = _LINUX_CAPABILITY_VERSION_3};
  __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {};
  // Not being dumpable keeps the user's other processes from attaching to this one.
  if (syscall(SYS_capset, &header, none) != 0 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot give up the daemon's rights");
  }
}

}  // namespace rocprofd::inspect
