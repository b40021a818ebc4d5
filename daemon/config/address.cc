#include "daemon/config/address.h"

#include <fmt/core.h>
#include <re2/re2.h>

namespace rocprofd::daemon {

absl::StatusOr<Address> ParseAddress(std::string_view text) {
  static const RE2 pattern(R"(\s*(?:([\w.-]+)|\[([\w:.%]+)\]):(\d+)\s*)");
  Address address;
  std::string ipv6;
  if (!RE2::FullMatch({text.data(), text.size()}, pattern, &address.host, &ipv6, &address.port)) {
    return absl::InvalidArgumentError(fmt::format(
        "'{:.100}' is not HOST:PORT, such as 127.0.0.1:7000, or 0.0.0.0:7000 for all interfaces",
        text));
  }
  address.host += ipv6;
  return address;
}

}  // namespace rocprofd::daemon
