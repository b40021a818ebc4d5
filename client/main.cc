// rocprofctl. A command is a plain function in a folder of cli/, and gets its options as a struct:
//
//   flags/      declares every command and flag, and names each one's function
//   launch/     run, exec and env, and the ends of ssh that run on the other machine
//   local/      the agent and the private daemon that are installed beside rocprofctl
//   sessions/   session and snapshot
//   nodes/      doctor, gpus, ps and counters
//   activity/   hang, top and jobs
//   captures/   report, diff, annotate, query, export, merge and att, which need no daemon

#include <fcntl.h>

#include <CLI/CLI.hpp>
#include <cstdio>
#include <cstdlib>

#include "base/files.h"
#include "capture/demangle.h"
#include "client/analysis/kernel_family.h"
#include "client/cli/command.h"
#include "client/cli/flags/declarations.h"
#include "client/cli/flags/words.h"
#include "client/cli/hints.h"
#include "client/cli/launch/process_runner.h"
#include "client/cli/output.h"
#include "client/connection/connection.h"
#include "client/connection/tls.h"

namespace rocprofd::cli {

// The methods of Commands are here to spare the build one more file that includes CLI11.
CLI::App& Commands::Add(CLI::App& parent, const std::string& name, const std::string& help,
                        Action action) {
  CLI::App* command = parent.add_subcommand(name, help);
  command->callback([this, action = std::move(action)] { chosen_ = action; });
  return *command;
}

void Commands::AddProgram(CLI::App& command, std::vector<std::string>& words) {
  programs_[&command] = &words;
  AddForHelp(command, "command", "The program and its arguments, after --")
      ->expected(1, -1)
      ->required();
}

std::vector<std::string>* Commands::ProgramOf(const CLI::App& command) const {
  const auto found = programs_.find(&command);
  return found != programs_.end() ? found->second : nullptr;
}

namespace {

void AddHostFlags(CLI::App& app, Globals& globals) {
  app.add_option("--host", globals.host,
                 "ssh://[USER@]NAME[:PORT], NAME:PORT for TLS, or unix:SOCKET; or several, as in "
                 "n[01-16],@FILE. By default, this node or those of --job")
      ->type_name("HOSTS")
      ->envname("ROCPROFD_HOST");
  AddDuration(app, "--connect-timeout", globals.connect_timeout_ns,
              "Give up on a host after this time (10s)")
      ->check(CLI::Range(kMillisecond, kDay).description(""));
  // Connections read the variables, so that the C API has them too.
  auto add_file = [&](const char* flag, const char* variable, const char* help) {
    app.add_option_function<std::string>(
           flag, [=](const std::string& path) { setenv(variable, path.c_str(), 1); }, help)
        ->type_name("FILE")
        ->envname(variable);
  };
  add_file("--tls-cert", client::kTlsCertVariable, "Your certificate");
  add_file("--tls-key", client::kTlsKeyVariable, "Its key");
  add_file("--tls-ca", client::kTlsCaVariable, "The authority that signed the daemons'");
}

// If a standard stream was closed, an output file could get its number, and our messages with it.
// What holds the number can be neither read nor written, and a command still finds it closed.
void ReserveStandardStreams() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) open("/", O_PATH | O_CLOEXEC);
  }
}

// The --job of the command that was chosen, if it has one.
std::string JobOf(const CLI::App& app) {
  const CLI::App* command = &app;
  while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
  const CLI::Option* job = command->get_option_no_throw("--job");
  return job != nullptr && job->count() != 0 ? job->results().back() : "";
}

int Main(int argc, char** argv) {
  ReserveStandardStreams();
  CLI::App app("Records and explains what programs do on AMD GPUs.", "rocprofctl");
  app.set_version_flag("-v,--version", "rocprofctl " ROCPROFD_VERSION);
  app.footer("Exit status: 0 done; 1 failed; 2 wrong usage; 3 the capture is empty or incomplete.");
  app.require_subcommand(1);
  app.fallthrough();  // So that --json may also follow the command.

  Globals globals;
  AddHostFlags(app, globals);
  app.add_flag("--json", globals.json, "Print JSON");
  app.add_option("--collective-kernels", "Kernels whose name has this are collectives too")
      ->type_name("RE2")
      ->envname("ROCPROFD_COLLECTIVE_KERNELS")
      ->check(
          [](const std::string& regex) { return MessageOf(analysis::AddCollectiveNames(regex)); });

  Commands commands;
  AddDaemonCommands(app, commands);
  AddCaptureCommands(app, commands);
  absl::StatusOr<std::vector<std::string>> words =
      AssignWords(app, commands, {argv + std::min(argc, 1), argv + argc});
  if (!words.ok()) {
    Say(MessageOf(words.status()));
    return kExitUsage;
  }
  try {
    std::ranges::reverse(*words);  // CLI11 takes them from the back.
    app.parse(*words);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitDone : kExitUsage;
  }

  SetHintedHosts(globals.host, JobOf(app));
  KeepChildStatuses();
  client::SilenceGrpcLog();
  capture::LimitDemanglingTime();
  Outcome outcome = commands.chosen()(globals);
  if (outcome.ok() && (std::fflush(stdout) != 0 || std::ferror(stdout))) {
    outcome = ErrnoStatus("cannot write to standard output");
  }
  if (outcome.ok()) return *outcome;
  Say(MessageOf(outcome.status()));
  return absl::IsInvalidArgument(outcome.status()) ? kExitUsage : kExitFailed;
}

}  // namespace
}  // namespace rocprofd::cli

int main(int argc, char** argv) {
  try {
    return rocprofd::cli::Main(argc, argv);
  } catch (const std::exception& error) {
    rocprofd::cli::Say(error.what());
    return rocprofd::cli::kExitFailed;
  }
}
