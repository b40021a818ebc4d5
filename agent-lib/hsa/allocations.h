#pragma once

namespace rocprofd::agent {

// Records allocations and frees from pools, from regions and of virtual memory. Of those that fail,
// it records only the allocations that lacked memory.
void InstallAllocationHooks();

}  // namespace rocprofd::agent
