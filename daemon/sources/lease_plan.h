// What the sources that drive a GPU's hardware share in planning a session. These read /proc and
// sysfs, so they are for a worker, unless they say otherwise.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "daemon/host/leftover.h"
#include "daemon/sessions/source.h"
#include "daemon/sources/gpu_leases.h"

namespace rocprofd::daemon {

// A lease outlasts its user's deadline by this, so that the hardware is off when it expires.
inline constexpr uint64_t kLeaseStoppingNs = 2 * kSecond;

struct GpuChoice {
  std::vector<const v1::Gpu*> gpus;
  bool is_all_by_default = false;
};

// Those that are named; or else those that the selected processes use; or else all.
GpuChoice ChooseGpus(const SourceRequest& request, bool only_of_agents);

// Without its mode and GPUs. `flag` is the daemon's, which sets `max_ns`.
absl::StatusOr<LeaseRequest> PlanLease(const SourceRequest& request, uint64_t max_ns,
                                       std::string_view flag);

// The GPUs on which somebody whom `owner` may not see has queues.
std::vector<uint32_t> GpusOfOtherTenants(const Tenant& owner);

// For any thread.
Leftover LeftoverIn(const v1::Gpu& gpu, Leftover::Kind kind);
// Adds them to the config's kinds, which by default are those that its buffers name.
void AddSourceKinds(v1::SessionConfig& config, std::span<const v1::Kind> kinds);
bool NamesKind(const v1::SessionConfig& config, v1::Kind kind);

}  // namespace rocprofd::daemon
