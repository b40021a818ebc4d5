#pragma once

#include "virtual-gpu/device/address_space.h"
#include "virtual-gpu/device/dwords.h"
#include "virtual-gpu/device/kernel_catalog.h"

namespace rocprofd::vgpu {

// Runs the buffer of PM4 commands that `jump`, an INDIRECT_BUFFER command, points to. The runtime
// sends one whenever it has loaded code.
void RunPm4Program(Dwords jump, const GpuMemory& memory, KernelCatalog& kernels);

}  // namespace rocprofd::vgpu
