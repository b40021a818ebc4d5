// Parses the daemon's command line, and loads the configuration that it names, at the start and at
// each reload. main() owns it, and a reload reads it on a worker.
#pragma once

#include <optional>
#include <string>

#include "base/status.h"
#include "daemon/config/configuration.h"

namespace rocprofd::daemon {

class CommandLine {
 public:
  CommandLine(int argc, char** argv) : argc_(argc), argv_(argv) {}

  // Returns nothing if the daemon is to go on. Otherwise it has printed the help or a mistake, and
  // returns whether the daemon is to exit with success.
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
