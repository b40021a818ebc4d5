// The files of debugfs and sysfs that lead to a GPU's registers.
#pragma once

#include "virtual-gpu/node/node.h"

namespace rocprofd::vgpu {

inline constexpr uint64_t kRegisterBarBytes = 512 << 10;

// Writes the files through which registers are reached: each GPU's debugfs folder, and what
// libpciaccess needs in order to find and map its BAR. The preload gives them their behaviour.
void WriteRegisterFiles(const Node& node, const Hardware& hardware);

std::filesystem::path DebugfsFolder(const Node& node, const GpuIdentity& gpu);
std::filesystem::path RegisterBarFile(const Node& node, const GpuIdentity& gpu);

}  // namespace rocprofd::vgpu
