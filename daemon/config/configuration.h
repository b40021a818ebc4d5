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
  // The warnings name what was left out because the node no longer has it, and a certificate that
  // is out of date.
  std::vector<std::string> warnings;
  // Both maps are by key. The first has the files that are read, and the second the values that
  // were given and that a reload cannot change.
  std::map<std::string, std::string> files;
  std::map<std::string, std::string> fixed_values;
};

}  // namespace rocprofd::daemon
