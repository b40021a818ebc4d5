// Where a GPU's waves are, and how its registers describe them.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "base/status.h"

namespace rocprofd::daemon {

inline constexpr uint32_t kVmids = 16;

// The place of one wave, numbered as the driver's files do.
struct WaveSlot {
  uint32_t xcc = 0;
  uint32_t engine = 0;
  uint32_t array = 0;
  uint32_t instance = 0;  // A CU. On RDNA, a WGP times 4 plus a SIMD.
  uint32_t simd = 0;      // Always 0 on RDNA, where anything else makes the kernel warn.
  uint32_t wave = 0;
};

struct Wave {
  uint64_t pc;
  uint64_t exec_mask;
  uint32_t hardware_id;
  uint32_t vmid;
};

// One GPU, or one partition of it. The counts are the design's maxima: on a harvested chip, the
// active CUs are not the first ones.
struct WaveLayout {
  uint32_t gfx_version = 0;  // 90402 for gfx942.
  std::string pci_address;   // It is the address of the whole device.
  uint32_t first_xcc = 0;
  uint32_t xccs = 1;
  uint32_t engines_per_xcc = 0;
  uint32_t arrays_per_engine = 0;
  uint32_t cus_per_array = 0;
  uint32_t waves_per_simd = 0;

  bool is_rdna() const { return gfx_version >= 100000; }
  bool is_mi300_family() const { return gfx_version >= 90400 && !is_rdna(); }
  // Whether the driver may switch idle shaders off: on RDNA, Vega 12 and the gfx9 APUs.
  bool powers_down() const;

  // Fails with UNIMPLEMENTED for an architecture or a partition whose registers we do not know.
  absl::Status Check() const;

  uint32_t SlotCount() const;
  WaveSlot SlotAt(uint32_t index) const;

  // PasidTableRegister() is the first of the registers that give each VMID's PASID. PasidIn()
  // decodes one of those, and returns 0 if the VMID is nobody's.
  uint32_t PasidTableRegister() const;
  uint32_t PasidIn(uint32_t entry) const;
};

// Parses a format dword and the registers after it. Returns nothing for a slot without a wave.
absl::StatusOr<std::optional<Wave>> ParseWaveDump(std::span<const uint32_t> dump);

}  // namespace rocprofd::daemon
