// Works out how many registers a kernel has from its descriptor.
#pragma once

#include <cstdint>
#include <string_view>

namespace rocprofd::agent {

// The 64 bytes that a dispatch's kernel_object points at, as LLVM's AMDGPU guide lays them out.
struct KernelDescriptor {
  uint8_t unread[44];
  uint32_t compute_pgm_rsrc3;
  uint32_t compute_pgm_rsrc1;
  uint32_t compute_pgm_rsrc2;
  uint16_t code_properties;
  uint8_t reserved[6];
};
static_assert(sizeof(KernelDescriptor) == 64);

struct RegisterCounts {
  uint32_t sgprs = 0;
  uint32_t vgprs = 0;
  uint32_t accum_vgprs = 0;
};

// What the hardware allocates, which is what rocprofv3 reports.
inline RegisterCounts CountRegisters(const KernelDescriptor& descriptor,
                                     std::string_view architecture) {
  const uint32_t vgpr_granules = (descriptor.compute_pgm_rsrc1 & 0x3f) + 1;
  if (architecture.starts_with("gfx1")) {
    const bool wave32 = descriptor.code_properties >> 10 & 1;
    return {.sgprs = 128, .vgprs = vgpr_granules * (wave32 ? 8 : 4)};
  }
  const uint32_t sgprs = ((descriptor.compute_pgm_rsrc1 >> 6 & 0xf) / 2 + 1) * 16;
  if (architecture == "gfx90a" || architecture.starts_with("gfx94") ||
      architecture.starts_with("gfx95")) {
    // One register file, divided at an offset.
    const uint32_t all = vgpr_granules * 8;
    const uint32_t vgprs = ((descriptor.compute_pgm_rsrc3 & 0x3f) + 1) * 4;
    return {sgprs, vgprs, all > vgprs ? all - vgprs : 0};
  }
  return {sgprs, vgpr_granules * 4, architecture == "gfx908" ? vgpr_granules * 4 : 0};
}

}  // namespace rocprofd::agent
