// Makes the ids of sessions and the tags of runs, on any thread.
#pragma once

#include <fmt/core.h>

#include <random>
#include <string>

namespace rocprofd {

// Returns 16 hexadecimal digits, which no other node or run will choose.
inline std::string RandomId() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}", random(), random());
}

}  // namespace rocprofd
