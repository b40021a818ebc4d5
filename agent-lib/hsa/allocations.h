// Records allocations and frees from pools, from regions and of virtual memory. Of those that fail,
// it records only the allocations that lacked memory. The hooks run on the application's threads.
#pragma once

namespace rocprofd::agent {

void InstallAllocationHooks();

}  // namespace rocprofd::agent
