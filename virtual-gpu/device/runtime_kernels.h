// The runtimes copy and fill memory with kernels of their own. Programs depend on the results, so
// the device does the work of those kernels, although it executes no code.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "virtual-gpu/device/address_space.h"
#include "virtual-gpu/device/code_object.h"

namespace rocprofd::vgpu {

using KernelEmulation = void (*)(const GpuMemory& memory, uint64_t kernarg_address);

struct BlitShader {
  std::string_view name;  // We make it up: ROCr does not name its shaders.
  KernelEmulation emulation;
};

// Recognises one of ROCr's shaders by its register counts.
std::optional<BlitShader> FindBlitShader(const KernelDescriptor& descriptor);

// Returns null unless `name` is one of the kernels of a HIP runtime that this process has loaded.
// Faults on such a kernel that is not modelled.
KernelEmulation FindHipKernel(std::string_view name);

}  // namespace rocprofd::vgpu
