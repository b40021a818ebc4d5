// The driver's count of requests to keep one GPU's shaders powered. It is in a file of the node's,
// since it outlives whoever asked. For any thread.
#pragma once

#include <filesystem>

#include "virtual-gpu/node/node.h"

namespace rocprofd::vgpu {

class GfxoffHolds {
 public:
  GfxoffHolds(const Node& node, const GpuIdentity& gpu)
      : path_(node.SharedDirectory() / ("gfxoff-" + std::to_string(gpu.gpu_id))) {}

  // Releasing a hold that nobody has is a fault. The real driver only warns.
  void Change(bool release) const;

 private:
  std::filesystem::path path_;
};

}  // namespace rocprofd::vgpu
