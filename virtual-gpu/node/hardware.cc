#include "virtual-gpu/node/hardware.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <stdexcept>

namespace rocprofd::vgpu {
namespace {

// Far fewer CUs than the real chip has: the runtime sizes every queue's save area by them.
constexpr std::array kArchitectures = {
    Architecture{.name = "gfx90a",
                 .gfx_target_version = 90010,
                 .pci_device_id = 0x740f,
                 .drm_family = 141,
                 .xccs = 1,
                 .shader_engines = 2,
                 .cus_per_engine = 4,
                 .lds_bytes = 64 << 10,
                 .vram_bytes = uint64_t{16} << 30},
    Architecture{.name = "gfx942",
                 .gfx_target_version = 90402,
                 .pci_device_id = 0x74a1,
                 .drm_family = 141,
                 .xccs = 8,
                 .shader_engines = 2,
                 .cus_per_engine = 2,
                 .lds_bytes = 64 << 10,
                 .vram_bytes = uint64_t{16} << 30,
                 .samples_stochastically = true},
    Architecture{.name = "gfx950",
                 .gfx_target_version = 90500,
                 .pci_device_id = 0x75a0,
                 .drm_family = 141,
                 .xccs = 8,
                 .shader_engines = 2,
                 .cus_per_engine = 2,
                 .lds_bytes = 160 << 10,
                 .vram_bytes = uint64_t{16} << 30,
                 .samples_stochastically = true},
};

// The driver's ids are 16-bit hashes, so they are in no order.
constexpr std::array<uint32_t, kMaxGpus> kGpuIds = {47211, 11743, 63058, 28390,
                                                    5926,  52487, 36104, 19865};
constexpr std::array<uint32_t, kMaxGpus> kPciBuses = {0x11, 0x14, 0x31, 0x34,
                                                      0x8e, 0x93, 0xae, 0xb3};
constexpr uint32_t kFirstRenderMinor = 128;
constexpr uint64_t kFirstUniqueId = 0x7669727475616c00;  // "virtual"

}  // namespace

const Architecture& FindArchitecture(std::string_view name) {
  std::string known;
  for (const Architecture& architecture : kArchitectures) {
    if (architecture.name == name) return architecture;
    known.append(" ").append(architecture.name);
  }
  throw std::invalid_argument("'" + std::string(name) + "' is not modelled; choose from:" + known);
}

GpuIdentity GpuIdentity::At(uint32_t index) {
  return {.index = index,
          .topology_node = index + 1,  // The CPU comes first.
          .gpu_id = kGpuIds.at(index),
          .pci_bus = kPciBuses.at(index),
          .render_minor = kFirstRenderMinor + index,
          .unique_id = kFirstUniqueId + index};
}

std::string GpuIdentity::PciAddress() const {
  std::array<char, sizeof "0000:00:00.0"> text;
  snprintf(text.data(), text.size(), "0000:%02x:00.0", static_cast<uint8_t>(pci_bus));
  return text.data();
}

Hardware::Hardware(const Architecture& model, uint32_t gpu_count, bool has_small_bar)
    : architecture(model), small_bar(has_small_bar) {
  for (uint32_t index = 0; index < gpu_count; ++index) gpus.push_back(GpuIdentity::At(index));
}

const GpuIdentity* Hardware::FindGpu(uint32_t gpu_id) const {
  const auto gpu = std::ranges::find(gpus, gpu_id, &GpuIdentity::gpu_id);
  return gpu == gpus.end() ? nullptr : &*gpu;
}

}  // namespace rocprofd::vgpu
