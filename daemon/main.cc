#include <unistd.h>

#include <cstdio>
#include <new>

#include "base/text.h"
#include "capture/demangle.h"
#include "daemon/config/load.h"
#include "daemon/config/node_check.h"
#include "daemon/daemon.h"
#include "daemon/runtime/log.h"

namespace rocprofd::daemon {
namespace {

constexpr int kExitFailed = 1;
constexpr int kExitUsage = 2;

// The journal gets the priority too.
void Say(void (*log)(std::string_view), const std::string& message) {
  if (LogsToJournal()) return log(message);
  std::fprintf(stderr, "rocprofd: %s\n", Printable(message).c_str());
}

int Fail(const absl::Status& status, int exit_status) {
  Say(LogError, MessageOf(status));
  return exit_status;
}

int Check(const Configuration& configuration) {
  if (const absl::Status usable = CheckAgainstNode(configuration); !usable.ok()) {
    return Fail(usable, kExitUsage);
  }
  // These are only warnings, since systemd checks before a reload, and one that revokes a client
  // must go ahead.
  for (const std::string& warning : configuration.warnings) Say(LogWarning, warning);
  if (!LogsToJournal()) std::puts("the configuration is valid");
  return 0;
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
  absl::StatusOr<Configuration> configuration = command_line.Load();
  if (!configuration.ok()) return Fail(configuration.status(), kExitUsage);
  if (command_line.only_checks()) return Check(*configuration);
  std::set_new_handler(OnOutOfMemory);
  capture::LimitDemanglingTime();
  const absl::Status status =
      command_line.only_cleans_up()
          ? CleanUp(configuration->options)
          : RunDaemon(*std::move(configuration), [&] { return command_line.Load(); });
  return status.ok() ? 0 : Fail(status, kExitFailed);
}

}  // namespace
}  // namespace rocprofd::daemon

// NOLINTNEXTLINE(bugprone-exception-escape): a daemon that cannot go on should leave a core.
int main(int argc, char** argv) { return rocprofd::daemon::Main(argc, argv); }
