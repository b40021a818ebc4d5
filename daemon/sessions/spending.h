// Holds what a tenant's sessions take against the tenant's quota.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/status.h"
#include "daemon/options.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::daemon {

// In the terms of a quota.
using Spending = Quota;
inline constexpr Spending kNothingSpent{0, 0, 0, 0, 0};

// Whether one more session fits. `leases` if it would lease a GPU's profiling hardware.
absl::Status CheckRoom(const Quota& quota, const Spending& spending,
                       const v1::SessionConfig& config, bool leases);

// What a running session goes on taking more of.
struct Appetite {
  bool disk = false;
  bool memory = false;
  bool lease_time = false;
};

// Why such a session must stop, if it must.
std::optional<std::string> FindOverrun(const Quota& quota, const Spending& spending,
                                       Appetite appetite);

}  // namespace rocprofd::daemon
