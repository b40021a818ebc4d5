// Names the queues of the workers in which several parts of the daemon work for one tenant. A queue
// runs one task at a time, so a tenant's slow or hung tasks delay only their own. Any thread may
// call these functions.
#pragma once

#include <cstddef>
#include <string>

#include "daemon/host/tenant.h"

namespace rocprofd::daemon {

// Runs the tenant's regular expressions, and all else that they make the daemon compute off the
// event loop, which therefore takes at most one core.
inline std::string ComputeQueueOf(const Tenant& tenant) { return "compute/" + tenant.account(); }

// Runs short reads of /proc and sysfs.
inline std::string ProcQueueOf(const Tenant& tenant) { return "proc/" + tenant.account(); }

// Runs rocprofd-inspect. Each tenant has a few such queues, which bound their children, and
// `number` spreads the children over them.
inline std::string InspectorQueueOf(const Tenant& tenant, size_t number) {
  constexpr size_t kMaxChildrenPerTenant = 8;
  return "inspect" + std::to_string(number % kMaxChildrenPerTenant) + "/" + tenant.account();
}

}  // namespace rocprofd::daemon
