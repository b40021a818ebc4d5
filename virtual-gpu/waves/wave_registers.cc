#include "virtual-gpu/waves/wave_registers.h"

#include <algorithm>
#include <array>

#include "virtual-gpu/device/fault.h"
#include "virtual-gpu/device/registers.h"

namespace rocprofd::vgpu {
namespace {

constexpr uint32_t kSqIndIndex = 0x2378;
constexpr uint32_t kSqIndData = 0x2379;
constexpr uint32_t kSqCmd = 0x237b;
constexpr uint32_t kVmids = 16;
constexpr uint32_t kPasidValid = 1U << 31;
constexpr uint32_t kForceRead = 1 << 13;
constexpr uint32_t kWaveValid = 1 << 16;
constexpr uint32_t kDumpFormat = 1;

// The indirect index of each dword of a dump, from the second on.
constexpr std::array<uint32_t, 6> kDumpOrder = {0x12, 0x18, 0x19, 0x27e, 0x27f, 0x14};

}  // namespace

uint32_t WaveRegisters::Read(uint32_t number) const {
  if (number == kGrbmGfxIndex) return array_.bank_selector();
  if (number == kSqIndIndex) return indirect_index_;
  if (number == kSqIndData) return ReadIndirect();
  const uint32_t pasid_table = architecture_.xccs > 1 ? 0xc5f : 0xc2c;
  if (number - pasid_table >= kVmids) Fault("reading register %#x is not modelled", number);
  const uint32_t pasid = array_.PasidOf(number - pasid_table);
  return pasid == 0 ? 0 : pasid | kPasidValid;
}

void WaveRegisters::Write(uint32_t number, uint32_t value) {
  if (number == kGrbmGfxIndex) {
    array_.bank_selector() = value;
  } else if (number == kSqIndIndex) {
    indirect_index_ = value;
  } else if (number == kSqCmd) {
    Fault("SQ_CMD %#x would halt or trap waves", value);
  } else {
    Fault("writing register %#x is not modelled", number);
  }
}

uint32_t WaveRegisters::ReadIndirect() const {
  const GfxIndex bank{array_.bank_selector()};
  if (bank.word & GfxIndex::kBroadcast)
    Fault("SQ_IND_DATA was read while GRBM_GFX_INDEX broadcasts");
  if (!(indirect_index_ & kForceRead)) Fault("a running wave was read without FORCE_READ");
  const auto* field = std::ranges::find(kDumpOrder, indirect_index_ >> 16);
  if (field == kDumpOrder.end()) Fault("wave register %#x is not modelled", indirect_index_ >> 16);
  std::array<uint32_t, kWaveDwords> dump;
  DumpWave({.engine = bank.engine(),
            .cu = bank.instance(),
            .simd = indirect_index_ >> 4 & 3,
            .wave = indirect_index_ & 0xf},
           bank.shader_array(), dump);
  return dump[1 + (field - kDumpOrder.begin())];
}

void WaveRegisters::DumpWave(const WaveSlot& slot, uint32_t shader_array,
                             std::span<uint32_t, kWaveDwords> dump) const {
  // The real driver does not check the coordinates.
  if (slot.xcc >= architecture_.xccs || slot.engine >= architecture_.shader_engines ||
      shader_array != 0 || slot.cu >= architecture_.cus_per_engine || slot.simd >= kSimdsPerCu ||
      slot.wave >= kSlotsPerSimd) {
    Fault("there is no XCC %u, SE %u, SH %u, CU %u, SIMD %u, slot %u", slot.xcc, slot.engine,
          shader_array, slot.cu, slot.simd, slot.wave);
  }
  std::ranges::fill(dump, 0);
  dump[0] = kDumpFormat;
  const std::optional<ShaderArray::Wave> wave = array_.WaveIn(slot);
  if (!wave) return;
  const std::array<uint32_t, kDumpOrder.size()> fields = {
      kWaveValid, static_cast<uint32_t>(wave->pc), static_cast<uint32_t>(wave->pc >> 32), ~0U,
      ~0U,        slot.HardwareId(wave->vmid)};
  std::ranges::copy(fields, dump.begin() + 1);
}

}  // namespace rocprofd::vgpu
