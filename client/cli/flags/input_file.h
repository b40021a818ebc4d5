// Reads the file of rocprofv3's -i, whose keys are its flags. rocprofv3 runs the program once for
// each line or job of the file; here each becomes a group of counters, in one run.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"

namespace rocprofd::cli {

struct InputFile {
  struct Setting {
    std::string key;  // The key is spelt as in the file, such as "kernel_include_regex".
    std::vector<std::string> values;
  };

  std::vector<std::string> groups;  // Each group is a list of counters' names.
  std::vector<Setting> settings;
  // The notices tell the user where the single run differs from what the file asks for.
  std::vector<std::string> notices;
};

// Reads the file as YAML or JSON if its name or its text says so, and otherwise as lines like "pmc:
// A B". Errors are INVALID_ARGUMENT.
absl::StatusOr<InputFile> ReadInputFile(const std::string& path);

}  // namespace rocprofd::cli
