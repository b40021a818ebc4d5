#include "virtual-gpu/device/runtime_kernels.h"

#include <link.h>

#include <array>
#include <string>

#include "virtual-gpu/device/fault.h"

namespace rocprofd::vgpu {
namespace {

// Each struct below lays out one kernel's arguments, and its Run does the kernel's work.

template <size_t kPhases>
struct BlitCopy {
  void Run(const GpuMemory& memory) const {
    memory.Copy(phases[0].destination, phases[0].source, end.source - phases[0].source);
  }

  // The shader works through consecutive parts with different widths.
  struct Cursor {
    uint64_t source;
    uint64_t destination;
  };
  std::array<Cursor, kPhases> phases;
  Cursor end;
};
using BlitCopyAligned = BlitCopy<4>;
using BlitCopyMisaligned = BlitCopy<2>;

struct BlitFill {
  void Run(const GpuMemory& memory) const {
    memory.Fill(start, end - start, std::as_bytes(std::span(&value, 1)));
  }

  uint64_t start;
  uint64_t second_phase_start;
  uint64_t end;
  uint32_t value;
};

struct Hip5Copy {
  void Run(const GpuMemory& memory) const {
    memory.Copy(destination + destination_offset, source + source_offset,
                (work_items - 1) * sizeof(uint32_t) + remainder_bytes);
  }

  uint64_t source;
  uint64_t destination;
  uint64_t source_offset;
  uint64_t destination_offset;
  uint64_t work_items;
  uint32_t remainder_bytes;
};

struct HipCopyAligned {
  void Run(const GpuMemory& memory) const {
    constexpr uint64_t kVectorBytes = 16;
    const uint64_t width = alignment == kVectorBytes ? kVectorBytes : sizeof(uint32_t);
    memory.Copy(destination + destination_offset_elements * width,
                source + source_offset_elements * width, elements * width);
  }

  uint64_t source;
  uint64_t destination;
  uint64_t source_offset_elements;
  uint64_t destination_offset_elements;
  uint64_t elements;
  uint32_t alignment;
};

// How the arguments of two fills begin.
struct HipFillTarget {
  void Fill(const GpuMemory& memory, uint64_t first_element, uint64_t elements) const {
    size_t shift = buffer_by_width.size() - 1;
    while (shift > 0 && buffer_by_width[shift] == 0) --shift;
    memory.Fill(buffer_by_width[shift] + ((offset_elements + first_element) << shift),
                elements << shift,
                memory.Bytes(pattern, uint64_t{pattern_elements} << shift, "a fill's pattern"));
  }

  std::array<uint64_t, 4> buffer_by_width;  // Of 1, 2, 4 and 8 bytes; one is set.
  uint64_t pattern;
  uint32_t pattern_elements;
  uint64_t offset_elements;
};

struct Hip5Fill {
  void Run(const GpuMemory& memory) const {
    target.Fill(memory, 0, repeats * target.pattern_elements);
  }

  HipFillTarget target;
  uint64_t repeats;
};

struct HipFillRectangle {
  void Run(const GpuMemory& memory) const {
    for (uint64_t y = 0; y < height; ++y) target.Fill(memory, y * pitch_elements, width_elements);
  }

  HipFillTarget target;
  uint64_t width_elements;
  uint64_t height;
  uint64_t pitch_elements;
};

struct Hip6Copy {
  void Run(const GpuMemory& memory) const { memory.Copy(destination, source, bytes); }

  uint64_t source;
  uint64_t destination;
  uint64_t bytes;
};

struct Hip6Fill {
  void Run(const GpuMemory& memory) const {
    memory.Fill(start, end - start,
                memory.Bytes(pattern, pattern_elements * element_bytes, "a fill's pattern"));
  }

  uint64_t start;
  uint64_t pattern;
  uint32_t pattern_elements;
  uint32_t element_bytes;
  uint64_t end;
};

struct HipCopyRectangle {
  struct Layout {
    uint64_t Row(uint64_t y, uint64_t z) const { return start + y * pitch + z * slice; }

    uint64_t pitch;
    uint64_t slice;
    uint64_t start;
    uint64_t unused;
  };

  void Run(const GpuMemory& memory) const {
    for (uint64_t z = 0; z < depth; ++z) {
      for (uint64_t y = 0; y < height; ++y) {
        memory.Copy(destination + destination_layout.Row(y, z) * element_bytes,
                    source + source_layout.Row(y, z) * element_bytes, width * element_bytes);
      }
    }
  }

  uint64_t source;
  uint64_t destination;
  std::array<uint64_t, 2> padding;
  Layout source_layout;
  Layout destination_layout;
  uint64_t width;
  uint64_t height;
  uint64_t depth;
  uint64_t element_bytes;
};

template <typename Arguments>
void Emulate(const GpuMemory& memory, uint64_t kernarg_address) {
  memory.At<Arguments>(kernarg_address, "a runtime kernel's arguments").Run(memory);
}

// For kernels that prepare what only executing kernels would use.
void DoNothing(const GpuMemory&, uint64_t) {}

struct BlitSignature {
  uint32_t sgpr_granules;
  uint32_t vgpr_granules;
  BlitShader shader;
};
constexpr std::array<BlitSignature, 3> kBlitShaders = {{
    {3, 2, {"rocr_blit_copy_aligned", Emulate<BlitCopyAligned>}},
    {2, 2, {"rocr_blit_copy_misaligned", Emulate<BlitCopyMisaligned>}},
    {2, 1, {"rocr_blit_fill", Emulate<BlitFill>}},
}};

// HIP 6 kept the names of two kernels and changed their arguments. HIP 7 only added to those.
enum class HipVersion { kNotLoaded, k5, k6 };

HipVersion LoadedHipVersion() {
  // It avoids dlopen, whose lock may be held by a constructor that is waiting for this very kernel.
  const auto inspect = [](dl_phdr_info* library, size_t, void*) {
    const std::string_view path = library->dlpi_name;
    if (path.find("libamdhip64.so.5") != path.npos) return static_cast<int>(HipVersion::k5);
    if (path.find("libamdhip64.so") != path.npos) return static_cast<int>(HipVersion::k6);
    return static_cast<int>(HipVersion::kNotLoaded);
  };
  return static_cast<HipVersion>(dl_iterate_phdr(inspect, nullptr));
}

}  // namespace

std::optional<BlitShader> FindBlitShader(const KernelDescriptor& descriptor) {
  for (const auto& [sgpr_granules, vgpr_granules, shader] : kBlitShaders) {
    if (sgpr_granules == descriptor.sgpr_granules && vgpr_granules == descriptor.vgpr_granules) {
      return shader;
    }
  }
  return std::nullopt;
}

KernelEmulation FindHipKernel(std::string_view name) {
  constexpr std::string_view kPrefix = "__amd_rocclr_";
  if (!name.starts_with(kPrefix)) return nullptr;
  const HipVersion version = LoadedHipVersion();
  if (version == HipVersion::kNotLoaded) return nullptr;

  const bool is_hip5 = version == HipVersion::k5;
  const std::string_view job = name.substr(kPrefix.size());
  if (job == "copyBuffer") return is_hip5 ? Emulate<Hip5Copy> : Emulate<Hip6Copy>;
  if (job == "fillBufferAligned") return is_hip5 ? Emulate<Hip5Fill> : Emulate<Hip6Fill>;
  if (job == "copyBufferAligned") return Emulate<HipCopyAligned>;
  if (job == "fillBufferAligned2D") return Emulate<HipFillRectangle>;
  if (job == "copyBufferRect" || job == "copyBufferRectAligned") return Emulate<HipCopyRectangle>;
  if (job == "initHeap" || job == "gwsInit") return DoNothing;
  Fault("HIP's kernel %s is not modelled", std::string(name).c_str());
}

}  // namespace rocprofd::vgpu
