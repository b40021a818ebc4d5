// The files of sysfs that say how busy and how full a GPU is.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "virtual-gpu/node/node.h"

namespace rocprofd::vgpu {

// What the file `path` holds now, if it is a GPU's gpu_busy_percent, mem_info_vram_used or
// gpu_metrics, or a process's cu_occupancy.
std::optional<std::string> ReadGauge(const Node& node, std::string_view path);

}  // namespace rocprofd::vgpu
