// The addresses at which the daemon listens, as the operator writes them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"

namespace rocprofd::daemon {

struct Address {
  std::string host;
  uint16_t port = 0;  // 0 asks for any free one.
};

// Parses "HOST:PORT" or "[IPV6]:PORT".
absl::StatusOr<Address> ParseAddress(std::string_view text);

}  // namespace rocprofd::daemon
