// What the sources that drive a GPU's hardware share in planning a session. The functions that look
// for processes on the GPUs read /proc and sysfs, so only workers may call those.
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

// Chooses the GPUs that are named; or else those that the selected processes use; or else all.
GpuChoice ChooseGpus(const SourceRequest& request, bool only_of_agents);

// Returns a request that still lacks its mode and GPUs. `flag` is the daemon's flag that sets
// `max_ns`, and is named in the error.
absl::StatusOr<LeaseRequest> PlanLease(const SourceRequest& request, uint64_t max_ns,
                                       std::string_view flag);

// The GPUs on which somebody whom `owner` may not see has queues.
std::vector<uint32_t> GpusOfOtherTenants(const Tenant& owner);

// Describes what a cleanup would have to switch off in that GPU.
Leftover LeftoverIn(const v1::Gpu& gpu, Leftover::Kind kind);
// Adds `kinds` to the config's kinds, which by default are those that its buffers name.
void AddSourceKinds(v1::SessionConfig& config, std::span<const v1::Kind> kinds);
bool NamesKind(const v1::SessionConfig& config, v1::Kind kind);

}  // namespace rocprofd::daemon
