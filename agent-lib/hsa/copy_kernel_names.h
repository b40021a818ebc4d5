// Tells by a kernel's name whether it is one with which HIP or OpenCL copies or fills memory.
#pragma once

#include <cstdint>
#include <string_view>

namespace rocprofd::agent {

enum class CopyKernel : uint8_t {
  kNone,
  kBuffer,
  kBufferAligned,
  kRectangle,
  kBatch,
  kFill,
  kFill2D,
  kUnknown,  // It copies or fills, as those for images do, but we cannot tell how much.
};

CopyKernel CopyKernelNamed(std::string_view name);

}  // namespace rocprofd::agent
