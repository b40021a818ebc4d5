// The syntax of the configuration file. What its keys mean is in flags.h and load.cc.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"

namespace rocprofd::daemon {

struct Setting {
  std::string key;    // In lower case, with dashes for underscores.
  std::string value;  // The value is spelt as it would be after a flag.
  std::string place;  // "FILE:LINE"
};

struct Table {
  std::string name;  // Empty for the keys that precede every table.
  std::string place;
  std::vector<Setting> settings;
};

// The first table is the unnamed one.
absl::StatusOr<std::vector<Table>> ReadConfigFile(const std::string& path);

}  // namespace rocprofd::daemon
