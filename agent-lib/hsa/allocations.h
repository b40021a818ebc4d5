// Records allocations and frees that succeed: from pools, from regions and of virtual memory. The
// hooks run on the application's threads.
#pragma once

namespace rocprofd::agent {

void InstallAllocationHooks();

}  // namespace rocprofd::agent
