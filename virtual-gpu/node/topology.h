// The parts of sysfs that never change, as the amdgpu driver writes them.
#pragma once

#include <filesystem>

#include "virtual-gpu/node/hardware.h"

namespace rocprofd::vgpu {

// One CPU node, and the GPUs fully connected by xGMI.
void WriteTopology(const std::filesystem::path& directory, const Hardware& hardware);

void WritePciDevices(const std::filesystem::path& directory, const Hardware& hardware);

// The cards and render nodes, which lead to the PCI devices. `sysfs` is the folder that holds both.
void WriteDrmClass(const std::filesystem::path& sysfs, const Hardware& hardware);

}  // namespace rocprofd::vgpu
