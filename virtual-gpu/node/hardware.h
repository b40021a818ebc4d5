// The models of GPU that can be played, and the identities of a node's GPUs. All are plain values.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace rocprofd::vgpu {

inline constexpr uint32_t kMaxGpus = 8;
inline constexpr uint32_t kAmdVendorId = 0x1002;
inline constexpr uint32_t kShaderMegahertz = 1700;
inline constexpr uint32_t kPackageWatts = 90;
inline constexpr uint32_t kSimdsPerCu = 4;
inline constexpr uint32_t kSlotsPerSimd = 8;
inline constexpr uint32_t kLanesPerWave = 64;
inline constexpr uint64_t kPageBytes = 4096;

constexpr uint64_t ToCycles(uint64_t ns) { return ns * (kShaderMegahertz / 100) / 10; }

// What differs between GPU models.
struct Architecture {
  std::string_view name;
  uint32_t gfx_target_version;
  uint32_t pci_device_id;
  uint32_t drm_family;
  uint32_t xccs;
  uint32_t shader_engines;  // In each XCC.
  uint32_t cus_per_engine;
  uint32_t lds_bytes;
  uint64_t vram_bytes;
  bool samples_stochastically = false;

  uint32_t ComputeUnits() const { return xccs * shader_engines * cus_per_engine; }

  // Says "Virtual", so that no report can pass for a measurement of hardware.
  std::string ProductName() const { return "Virtual " + std::string(name); }
};

// Throws std::invalid_argument, naming the known ones.
const Architecture& FindArchitecture(std::string_view name);

// The many names of one GPU. None can be mistaken for another.
struct GpuIdentity {
  static GpuIdentity At(uint32_t index);

  std::string PciAddress() const;

  uint32_t index;
  uint32_t topology_node;
  uint32_t gpu_id;
  uint32_t pci_bus;
  uint32_t render_minor;
  uint64_t unique_id;
};

// The GPUs of a node.
struct Hardware {
  Hardware(const Architecture& model, uint32_t gpu_count, bool has_small_bar);

  const GpuIdentity* FindGpu(uint32_t gpu_id) const;

  const Architecture& architecture;
  const bool small_bar;  // The host cannot map VRAM.
  std::vector<GpuIdentity> gpus;
};

}  // namespace rocprofd::vgpu
