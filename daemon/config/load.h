// What the daemon was started with. It can be read again, for a reload. main() owns it, and a
// reload reads it on a worker.
#pragma once

#include <optional>
#include <string>

#include "base/status.h"
#include "daemon/config/configuration.h"

namespace rocprofd::daemon {

class CommandLine {
 public:
  CommandLine(int argc, char** argv) : argc_(argc), argv_(argv) {}

  // If there is nothing more to do, having printed the help or a mistake: whether all was well.
  std::optional<bool> Parse();

  bool only_checks() const { return only_checks_; }
  bool only_cleans_up() const { return only_cleans_up_; }

  // A flag comes before the environment, and that before the configuration file.
  absl::StatusOr<Configuration> Load() const;

 private:
  const int argc_;
  char** const argv_;
  std::string config_path_;
  bool only_checks_ = false;
  bool only_cleans_up_ = false;
  bool is_private_ = false;
};

}  // namespace rocprofd::daemon
