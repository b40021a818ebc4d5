// Finds a kernel's name and code from the descriptor that a dispatch points to.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

namespace rocprofd::vgpu {

// What a dispatch packet's kernel_object points to.
struct alignas(64) KernelDescriptor {
  uint32_t group_segment_bytes;
  uint32_t private_segment_bytes;
  uint32_t kernarg_bytes;
  uint32_t reserved0;
  int64_t entry_offset;
  uint32_t reserved1[5];
  uint32_t compute_pgm_rsrc3;
  // The low bits of compute_pgm_rsrc1.
  uint32_t vgpr_granules : 6;
  uint32_t sgpr_granules : 4;
};
static_assert(sizeof(KernelDescriptor) == 64);

struct KernelSymbol {
  std::string name;  // Without ".kd".
  uint64_t code_bytes = 0;
};

// Finds the kernel whose descriptor is `offset` bytes into `allocation`.
//
// The loader leaves a code object's ELF header and dynamic symbols in device memory, on a page
// boundary somewhere before the descriptor. The runtime's own shaders have neither.
std::optional<KernelSymbol> FindKernelSymbol(std::span<const std::byte> allocation,
                                             uint64_t offset);

}  // namespace rocprofd::vgpu
