// Gives the debugfs files and the PCI BAR their behaviour, in a process that has opened one.
#pragma once

#include <cstddef>
#include <optional>

#include "virtual-gpu/node/node.h"

namespace rocprofd::vgpu {

void ServeRegisterFiles(const Node& node);

// An ioctl or a mapping gives nothing unless `fd` is one of those files.
std::optional<int> RegisterFileIoctl(int fd, unsigned long request, void* argument);
std::optional<void*> MapRegisterFile(int fd, size_t size);

}  // namespace rocprofd::vgpu
