#include "daemon/host/host_threads.h"

#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cinttypes>
#include <cstdio>
#include <map>

#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "daemon/host/kernel_files.h"
#include "daemon/host/process_stat.h"
#include "daemon/runtime/clock.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxThreads = 1024;
constexpr size_t kMaxFileBytes = 256;
constexpr size_t kMaxSocketTableBytes = 8 * kMB;

struct SystemCall {
  long number;
  const char* name;
  bool takes_descriptor;  // The descriptor is the call's first argument.
};

// The system calls that can block for long.
// clang-format off
#define ON_FILE(name) {SYS_##name, #name, true}
#define OTHER(name) {SYS_##name, #name, false}
constexpr SystemCall kSystemCalls[] = {
    ON_FILE(read), ON_FILE(readv), ON_FILE(pread64), ON_FILE(preadv), ON_FILE(write),
    ON_FILE(writev), ON_FILE(pwrite64), ON_FILE(pwritev), ON_FILE(recvfrom), ON_FILE(recvmsg),
    ON_FILE(sendto), ON_FILE(sendmsg), ON_FILE(sendfile), ON_FILE(accept), ON_FILE(accept4),
    ON_FILE(connect), ON_FILE(ioctl), ON_FILE(fsync), ON_FILE(fdatasync), ON_FILE(flock),
    ON_FILE(fcntl), ON_FILE(fstat), ON_FILE(getdents64), ON_FILE(ftruncate), ON_FILE(fallocate),
    OTHER(futex), OTHER(poll), OTHER(ppoll), OTHER(select), OTHER(pselect6), OTHER(epoll_wait),
    OTHER(epoll_pwait), OTHER(nanosleep), OTHER(clock_nanosleep), OTHER(pause),
    OTHER(rt_sigsuspend), OTHER(rt_sigtimedwait), OTHER(wait4), OTHER(waitid), OTHER(open),
    OTHER(openat), OTHER(close), OTHER(stat), OTHER(lstat), OTHER(newfstatat), OTHER(statx),
    OTHER(rename), OTHER(unlink), OTHER(mkdir), OTHER(mmap), OTHER(munmap), OTHER(madvise),
    OTHER(msync), OTHER(semop), OTHER(io_getevents), OTHER(io_uring_enter), OTHER(clone),
    OTHER(vfork), OTHER(sched_yield), OTHER(restart_syscall)};
#undef ON_FILE
#undef OTHER
// clang-format on

// "0100007F:733C" is 127.0.0.1:29500. The address is in words of the host's byte order.
std::string FormatEndpoint(const std::string& text) {
  uint32_t words[4] = {};
  unsigned port = 0;
  const bool is_v6 = text.find(':') > 8;
  const bool is_whole = is_v6 ? std::sscanf(text.c_str(), "%8x%8x%8x%8x:%x", words, words + 1,
                                            words + 2, words + 3, &port) == 5
                              : std::sscanf(text.c_str(), "%8x:%x", words, &port) == 2;
  char address[INET6_ADDRSTRLEN] = {};
  if (!is_whole || port == 0) return "";
  inet_ntop(is_v6 ? AF_INET6 : AF_INET, words, address, sizeof address);
  return HostAndPort(address, port);
}

// Says whom a TCP socket is connected to, since that is often the rank or the store to look at.
class FileNamer {
 public:
  explicit FileNamer(pid_t pid) : pid_(pid) {}

  std::string NameOf(uint32_t descriptor) {
    const std::string file = ReadLink(ProcFile(pid_, fmt::format("fd/{}", descriptor)));
    if (!file.starts_with("socket:")) return ValidUtf8(file.substr(0, kMaxFileBytes));
    if (!std::exchange(has_read_sockets_, true)) ReadSockets();
    const auto peer = peers_.find(file);
    return peer != peers_.end() ? "TCP to " + peer->second : file;
  }

 private:
  void ReadSockets() {
    constexpr size_t kPeerColumn = 2, kInodeColumn = 9;
    for (const char* name : {"net/tcp", "net/tcp6"}) {
      const std::string table = ReadFile(ProcFile(pid_, name), kMaxSocketTableBytes).value_or("");
      for (const absl::string_view line : absl::StrSplit(table, '\n')) {
        const std::vector<std::string> columns = absl::StrSplit(line, ' ', absl::SkipEmpty());
        if (columns.size() <= kInodeColumn) continue;
        if (std::string peer = FormatEndpoint(columns[kPeerColumn]); !peer.empty())
          peers_["socket:[" + columns[kInodeColumn] + "]"] = std::move(peer);
      }
    }
  }

  const pid_t pid_;
  bool has_read_sockets_ = false;
  std::map<std::string, std::string> peers_;
};

// The file has "running", -1 outside a call, or the call's number and its arguments.
void AddSystemCall(const std::string& text, FileNamer& files, v1::HostThread& thread) {
  long number = -1;
  uint64_t first_argument = 0;
  if (std::sscanf(text.c_str(), "%ld %" SCNx64, &number, &first_argument) != 2 || number < 0)
    return;
  const auto* call = std::ranges::find(kSystemCalls, number, &SystemCall::number);
  if (call == std::end(kSystemCalls))
    return thread.set_system_call(fmt::format("system call {}", number));
  thread.set_system_call(call->name);
  if (call->takes_descriptor) thread.set_file(files.NameOf(first_argument));
}

// The kernel gives these files to root when a process's own user may not look into it.
bool MayBeSeenByItsUser(const ProcessIdentity& process) {
  struct stat about;
  return stat(ProcFile(process.id.pid, "syscall").c_str(), &about) == 0 &&
         about.st_uid == process.tenant.uid;
}

}  // namespace

v1::Host ReadHostThreads(const ProcessIdentity& process) {
  const pid_t pid = process.id.pid;
  std::vector<uint32_t> thread_ids = NumbersIn(ProcFile(pid, "task"));
  std::ranges::stable_partition(thread_ids, [&](pid_t id) { return id == pid; });
  thread_ids.resize(std::min(thread_ids.size(), kMaxThreads));
  const bool shows_calls = MayBeSeenByItsUser(process);
  FileNamer files(pid);
  v1::Host host;
  for (const uint32_t thread_id : thread_ids) {
    auto read = [&](const char* name) {
      return ReadFile(ProcFile(pid, fmt::format("task/{}/{}", thread_id, name))).value_or("");
    };
    const std::optional<ProcessStat> parsed = ParseStat(read("stat"));
    if (!parsed) continue;
    v1::HostThread& thread = *host.add_threads();
    thread.set_thread_id(thread_id);
    thread.set_name(ValidUtf8(parsed->name));
    thread.set_state(std::string(1, parsed->state));
    if (!shows_calls || parsed->state == 'R') continue;
    AddSystemCall(read("syscall"), files, thread);
    if (const std::string channel = read("wchan"); channel != "0") thread.set_wait_channel(channel);
  }
  host.set_runs_python(absl::StrContains(ReadLink(ProcFile(pid, "exe")), "/python"));
  if (!process.id.IsAlive() || (shows_calls && !MayBeSeenByItsUser(process))) {
    host.Clear();
    host.set_error("it has just ended");
  }
  return host;
}

std::optional<WrittenBytes> WrittenBytes::Read(pid_t pid) {
  WrittenBytes written;
  const std::string text = ReadFile(ProcFile(pid, "io")).value_or("");
  const int found = std::sscanf(text.c_str(),
                                "rchar: %*u wchar: %" SCNu64
                                " syscr: %*u syscw: %*u read_bytes: %*u write_bytes: %" SCNu64,
                                &written.by_calls, &written.to_storage);
  return found == 2 ? std::optional(written) : std::nullopt;
}

uint64_t WrittenBytes::Since(const WrittenBytes& earlier) const {
  return std::max(Before(by_calls, earlier.by_calls), Before(to_storage, earlier.to_storage));
}

}  // namespace rocprofd::daemon
