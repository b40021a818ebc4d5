#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <cstdio>

#include "base/files.h"
#include "client/cli/command.h"
#include "client/cli/output.h"

namespace rocprofd::cli {

CLI::App& Commands::Add(CLI::App& parent, const std::string& name, const std::string& help,
                        Action action) {
  CLI::App* command = parent.add_subcommand(name, help);
  command->callback([this, action = std::move(action)] { chosen_ = action; });
  return *command;
}

namespace {

int Main(int argc, char** argv) {
  CLI::App app("Records and explains what programs do on AMD GPUs.", "rocprofctl");
  app.set_version_flag("--version", "rocprofctl " ROCPROFD_VERSION);
  app.footer("Exit status: 0 done; 1 failed; 2 wrong usage; 3 the capture is empty or incomplete.");
  app.require_subcommand(1);
  app.fallthrough();  // So that --json may also follow the command.

  Globals globals;
  app.add_option("--host", globals.host, "The daemon: unix:SOCKET. By default, this node's")
      ->envname("ROCPROFD_HOST");
  app.add_flag("--json", globals.json, "Print JSON");

  Commands commands;
  AddDaemonCommands(app, commands);
  AddCaptureCommands(app, commands);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kExitDone : kExitUsage;
  }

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
