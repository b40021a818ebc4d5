#include <unistd.h>

#include <cstdio>
#include <new>

#include "base/text.h"
#include "capture/demangle.h"
#include "daemon/config/load.h"
#include "daemon/config/tls_files.h"
#include "daemon/daemon.h"

namespace rocprofd::daemon {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;

void Say(const absl::Status& status) {
  std::fprintf(stderr, "rocprofd: %s\n", Printable(MessageOf(status)).c_str());
}

int Fail(const absl::Status& status, int exit_status) {
  Say(status);
  return exit_status;
}

// What is on disk is sound at any moment, so the next daemon can carry on from it.
[[noreturn]] void OnOutOfMemory() {
  std::fputs("rocprofd: out of memory; raise the daemon's limit, or lower --node-memory-limit\n",
             stderr);
  _exit(kExitFailed);
}

int Main(int argc, char** argv) {
  CommandLine command_line(argc, argv);
  if (const std::optional<bool> well = command_line.Parse()) return *well ? 0 : kExitUsage;
  absl::StatusOr<Options> options = command_line.LoadOptions();
  if (!options.ok()) return Fail(options.status(), kExitUsage);
  if (command_line.only_checks()) {
    // Only a warning: systemd checks before a reload, and one that revokes a client must go ahead.
    if (const absl::Status dates = CheckCertificateDates(options->tls); !dates.ok()) Say(dates);
    std::puts("the configuration is valid");
    return 0;
  }
  std::set_new_handler(OnOutOfMemory);
  capture::LimitDemanglingTime();
  const absl::Status status =
      command_line.only_cleans_up()
          ? CleanUp(*options)
          : RunDaemon(*std::move(options), [&] { return command_line.LoadOptions(); });
  return status.ok() ? 0 : Fail(status, kExitFailed);
}

}  // namespace
}  // namespace rocprofd::daemon

// NOLINTNEXTLINE(bugprone-exception-escape): a daemon that cannot go on should leave a core.
int main(int argc, char** argv) { return rocprofd::daemon::Main(argc, argv); }
