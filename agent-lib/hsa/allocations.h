// Records allocations and frees from pools, from regions and of virtual memory. Of those that fail,
// it records only the allocations that lacked memory. The hooks run on the application's threads.
#pragma once

#include "agent-lib/hsa/allocation_map.h"

namespace rocprofd::agent {

void InstallAllocationHooks(AllocationMap& map);

}  // namespace rocprofd::agent
