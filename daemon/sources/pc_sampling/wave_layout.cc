#include "daemon/sources/pc_sampling/wave_layout.h"

#include <utility>

namespace rocprofd::daemon {
namespace {

constexpr uint32_t kSimdsPerGfx9Cu = 4;
constexpr uint32_t kSimdsPerRdnaCu = 2;

constexpr uint32_t kAtcPasidTable = 0x0c2c;
constexpr uint32_t kMi300AtcPasidTable = 0x0c5f;
constexpr uint32_t kInterruptPasidTable = 0x10a0;
constexpr uint32_t kAtcEntryValid = 1U << 31;

enum DumpField {
  kFormat,
  kStatus,
  kPcLow,
  kPcHigh,
  kExecLow,
  kExecHigh,
  kHardwareId,
  kHardwareId2
};
constexpr uint32_t kGfx9Format = 1;
constexpr uint32_t kGfx12Format = 4;
constexpr uint32_t kStatusValid = 1 << 16;
constexpr uint32_t kPoweredDown = 0xbebebeef;

}  // namespace

bool WaveLayout::powers_down() const {
  return is_rdna() || gfx_version == 90002 || gfx_version == 90004 || gfx_version == 90009 ||
         gfx_version == 90012;
}

absl::Status WaveLayout::Check() const {
  if (gfx_version < 90000 || gfx_version >= 120500 || (gfx_version > 90500 && !is_rdna())) {
    return absl::UnimplementedError("wave registers are known only for gfx9 to gfx950, and RDNA");
  }
  // Partitions reuse each other's VMIDs, so its table would give their waves to the wrong tenant.
  if (first_xcc != 0) {
    return absl::UnimplementedError(
        "registers tell whose a wave is only on a GPU's first partition; use host_trap");
  }
  if (SlotCount() != 0) return absl::OkStatus();
  return absl::UnimplementedError("the driver's topology does not give the GPU's shape");
}

uint32_t WaveLayout::SlotCount() const {
  return xccs * engines_per_xcc * arrays_per_engine * cus_per_array * waves_per_simd *
         (is_rdna() ? kSimdsPerRdnaCu : kSimdsPerGfx9Cu);
}

WaveSlot WaveLayout::SlotAt(uint32_t index) const {
  auto take = [&](uint32_t count) { return std::exchange(index, index / count) % count; };
  WaveSlot slot;
  slot.wave = take(waves_per_simd);
  slot.simd = is_rdna() ? 0 : take(kSimdsPerGfx9Cu);
  slot.instance = take(is_rdna() ? cus_per_array * kSimdsPerRdnaCu : cus_per_array);
  slot.array = take(arrays_per_engine);
  slot.engine = take(engines_per_xcc);
  slot.xcc = first_xcc + take(xccs);
  return slot;
}

// MI300's interrupt table is banked, and choosing a bank would race the driver.
uint32_t WaveLayout::PasidTableRegister() const {
  return is_rdna()           ? kInterruptPasidTable
         : is_mi300_family() ? kMi300AtcPasidTable
                             : kAtcPasidTable;
}

uint32_t WaveLayout::PasidIn(uint32_t entry) const {
  return entry != ~0U && (is_rdna() || (entry & kAtcEntryValid)) ? entry & 0xffff : 0;
}

absl::StatusOr<std::optional<Wave>> ParseWaveDump(std::span<const uint32_t> dump) {
  if (dump.size() <= kHardwareId2 || dump[kFormat] < kGfx9Format || dump[kFormat] > kGfx12Format) {
    return absl::UnimplementedError("the driver describes waves in a format that is new to us");
  }
  const uint32_t status = dump[kStatus];
  if (!(status & kStatusValid) || status == kPoweredDown || status == ~0U) return std::nullopt;
  return Wave{
      .pc = uint64_t{dump[kPcHigh] & 0xffff} << 32 | dump[kPcLow],
      .exec_mask = uint64_t{dump[kExecHigh]} << 32 | dump[kExecLow],
      .hardware_id = dump[kHardwareId],
      .vmid = (dump[kFormat] == kGfx9Format ? dump[kHardwareId] >> 20 : dump[kHardwareId2] >> 24) %
              kVmids};
}

}  // namespace rocprofd::daemon
