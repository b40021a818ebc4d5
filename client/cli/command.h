// What every rocprofctl command has in common.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/status.h"
#include "base/units.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace rocprofd::cli {

inline constexpr int kExitDone = 0;
inline constexpr int kExitFailed = 1;
inline constexpr int kExitUsage = 2;
// The capture is empty or incomplete. Whatever was asked for has been written all the same.
inline constexpr int kExitIncomplete = 3;

// An exit status. An error is printed, and gives kExitUsage if it is INVALID_ARGUMENT and
// kExitFailed otherwise.
using Outcome = absl::StatusOr<int>;

// The options that precede or follow any command.
struct Globals {
  std::string host;
  bool json = false;
  // How long a daemon may take over its first answer. `hang` has --timeout instead.
  uint64_t connect_timeout_ns = 10 * kSecond;
};

using Action = std::function<Outcome(const Globals&)>;

// Commands holds what each subcommand does, and which one the user chose. Main() owns it. Only the
// files in flags/ know CLI11, and what a command does is a plain function.
class Commands {
 public:
  // Adds a subcommand to `parent`. If the user chooses it, `action` runs after parsing.
  CLI::App& Add(CLI::App& parent, const std::string& name, const std::string& help, Action action);

  // Says that `command` ends with a program and its arguments, which go to `words` as typed.
  void AddProgram(CLI::App& command, std::vector<std::string>& words);
  // Returns the words that AddProgram() was given, or null if `command` takes no program.
  std::vector<std::string>* ProgramOf(const CLI::App& command) const;

  const Action& chosen() const { return chosen_; }

 private:
  Action chosen_;
  std::map<const CLI::App*, std::vector<std::string>*> programs_;
};

// Adds the commands that start programs or talk to the daemon, such as `run` and `session`.
void AddDaemonCommands(CLI::App& app, Commands& commands);

// Adds the commands that read captures and need no daemon, such as `report` and `export`.
void AddCaptureCommands(CLI::App& app, Commands& commands);

}  // namespace rocprofd::cli
