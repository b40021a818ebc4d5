// The firmware's table of a GPU's power, clocks and links, which sysfs shows as gpu_metrics.
#pragma once

#include <string>

#include "virtual-gpu/node/hardware.h"

namespace rocprofd::vgpu {

// Returns the table as of now: revision 1.3 as on MI200, or 1.8 as on MI300. The GPU has drawn the
// same power since the machine started, has never throttled, and has sent nothing to the other
// GPUs.
std::string MetricsTable(const Hardware& hardware, const GpuIdentity& gpu);

}  // namespace rocprofd::vgpu
