// Fills in the placeholders of an output's name, such as %rank%. They are rocprofv3's.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace rocprofd::output {

// What the placeholders say beyond this machine and this process's environment.
struct Launch {
  std::vector<std::string> command;  // Empty if there is none.
  pid_t pid = 0;
  uint64_t unix_ns = 0;
};

// A % that begins no placeholder stays, and %% is one %. Errors are INVALID_ARGUMENT.
absl::StatusOr<std::string> FillPlaceholders(std::string_view name, const Launch& launch);

}  // namespace rocprofd::output
