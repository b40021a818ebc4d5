#pragma once

#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <string>

#include "base/status.h"

namespace rocprofd {

inline absl::StatusOr<sockaddr_un> UnixAddress(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path.size() >= sizeof address.sun_path) {
    return absl::FailedPreconditionError(fmt::format(
        "the socket path {} is longer than {} bytes; choose a shorter runtime directory", path,
        sizeof address.sun_path - 1));
  }
  path.copy(address.sun_path, path.size());
  return address;
}

}  // namespace rocprofd
