// What the preload's replacements of libc's and libdrm's functions share. They run on the program's
// threads.
#pragma once

#include "virtual-gpu/node/node.h"

// Defines a function that replaces the one of libc or libdrm. It must also be in exports.map.
#define VGPU_HOOK extern "C" __attribute__((visibility("default")))

namespace rocprofd::vgpu {

class Driver;

// What a descriptor leads to. Both members are null unless it is /dev/kfd or a render node, in a
// GPU process.
struct DeviceFile {
  Driver* driver = nullptr;
  const GpuIdentity* gpu = nullptr;  // Only a render node has a GPU.
};
DeviceFile DeviceFileBehind(int fd);

// The node that the launcher chose, or null if the library was loaded without it.
const Node* CurrentNode();

// Makes this a GPU process, unless it is one. Until then the preload only redirects paths.
void StartDriver(const Node& node);

}  // namespace rocprofd::vgpu
