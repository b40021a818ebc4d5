// Runs rocprofd-inspect, the child that reads a tenant's process with that tenant's rights, so that
// the daemon never parses its memory or its files. It blocks, so only workers may call it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/status.h"
#include "daemon/host/identity.h"

namespace rocprofd::daemon {

// Returns the child's output, which is untrusted, up to `max_bytes`. See inspector_protocol.h for
// `task` and the `arguments` after USER. The child is killed at `deadline_ns`. One that the kernel
// holds even then keeps this from returning, and so its queue of the workers from starting another.
absl::StatusOr<std::string> RunInspector(const ProcessIdentity& process, const std::string& task,
                                         const std::vector<std::string>& arguments,
                                         uint64_t deadline_ns, size_t max_bytes);

}  // namespace rocprofd::daemon
