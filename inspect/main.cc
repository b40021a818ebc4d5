// rocprofd-inspect, the daemon's child that reads one process from outside. It opens that process's
// files, becomes its user, and only then looks at anything in them.
// daemon/host/inspector_protocol.h has its arguments.

#include <fcntl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cstdio>
#include <stdexcept>
#include <string>
#include <system_error>
#include <vector>

#include "daemon/host/inspector_protocol.h"
#include "inspect/answers.h"
#include "inspect/live_target.h"
#include "inspect/rights.h"

namespace rocprofd::inspect {
namespace {

// The program ends by itself even if the daemon, which has a nearer deadline, has been killed.
constexpr unsigned kMaxSeconds = 15;
constexpr rlim_t kMaxStackOutputBytes = 1 << 20;

void Limit(int resource, rlim_t most) {
  const rlimit limit{most, most};
  setrlimit(resource, &limit);
}

// py-spy can start no other process, so nothing of the user's stays behind in the daemon's cgroup.
[[noreturn]] void BecomePySpy(const UniqueFd& program, std::string pid) {
  Limit(RLIMIT_NPROC, 0);
  Limit(RLIMIT_FSIZE, kMaxStackOutputBytes);
  std::string words[] = {"py-spy", "dump", "--nonblocking", "--pid"};
  char* const arguments[] = {words[0].data(), words[1].data(), words[2].data(),
                             words[3].data(), pid.data(),      nullptr};
  char* const no_environment[] = {nullptr};
  fexecve(program.get(), arguments, no_environment);
  throw std::system_error(errno, std::generic_category(), "cannot run py-spy");
}

void Run(const std::vector<std::string>& words) {
  const std::string& task = words.at(0);
  const ProcessFiles files = ProcessFiles::Open(daemon::kProcessDescriptor);
  // The rights are checked after the files are open, since the process may start another program at
  // any time.
  Rights rights = RightsOf(daemon::kProcessDescriptor, std::stoul(words.at(1)));
  if (const uid_t user = std::stoul(words.at(2)); user != rights.uid) rights = {user, user};
  close(daemon::kProcessDescriptor);
  // py-spy is opened now, since the user need not be able to reach its folder.
  const UniqueFd py_spy(task == "stacks" ? open(words.at(4).c_str(), O_PATH) : -1);
  // py-spy cannot read a process that has capabilities which it lacks, as the administrator's have.
  if (task != "stacks" || rights.uid != 0) Assume(rights);
  if (task == "stacks") BecomePySpy(py_spy, words.at(3));

  std::vector<uint64_t> numbers;
  for (size_t i = 3; i < words.size(); ++i) numbers.push_back(std::stoull(words[i]));
  LiveTarget target(files);
  const Output output = [](std::string_view bytes) {
    std::fwrite(bytes.data(), 1, bytes.size(), stdout);
  };
  if (task == "code") return WriteCode(target, numbers, output);
  if (task == "check") {
    if (target.mappings().empty()) throw std::runtime_error("the process has ended");
    return WriteFingerprints(target, numbers, output);
  }
  const uint64_t queue_count = numbers.at(0);
  WriteRank(ReadProcFile(files.environment), output);
  WriteQueues(target, queue_count, std::span(numbers).subspan(1), output);
}

}  // namespace
}  // namespace rocprofd::inspect

int main(int argc, char** argv) {
  if (argc < 5) {
    std::fputs("rocprofd-inspect is for rocprofd to start\n", stderr);
    return 2;
  }
  alarm(rocprofd::inspect::kMaxSeconds);
  try {
    rocprofd::inspect::Run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
  // LeakSanitizer would have to attach to this process as it exits.
  _exit(std::fflush(stdout) == 0 ? 0 : 1);
}
