// One reading of the flags and the configuration file: the options, and what is needed to check
// them and to compare them with another reading.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "daemon/config/options.h"

namespace rocprofd::daemon {

struct Configuration {
  Options options;
  std::string path;  // Empty without --config.
  // What was left out, because it names something that the node no longer has.
  std::vector<std::string> warnings;
  // By key: the files that are read, and the values that are given and that a reload cannot change.
  std::map<std::string, std::string> files;
  std::map<std::string, std::string> fixed_values;
};

}  // namespace rocprofd::daemon
