#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "daemon/node/identity.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::daemon {

// A process that belongs in snapshots, but of which the flight recorder has no records.
struct LostProcess {
  ProcessIdentity identity;
  v1::Process process;
  std::string tag;
  std::optional<v1::Death> death;
  uint64_t ended_unix_ns = 0;
  // When the flight recorder would have forgotten it anyway.
  uint64_t kept_until_ns = 0;
  v1::Gap gap = v1::GAP_LOST_IN_RESTART;
};

}  // namespace rocprofd::daemon
