#pragma once

namespace rocprofd::agent {

// Records allocations and frees that succeed: from pools, from regions and of virtual memory.
void InstallAllocationHooks();

}  // namespace rocprofd::agent
