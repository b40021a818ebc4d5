#include "daemon/sources/pc_sampling/sweep.h"

#include <algorithm>

#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {
namespace {

// Between two reads a wave stays in its code object. A PC beyond that is torn, or another wave's.
constexpr uint64_t kMaxJumpBytes = 64 << 20;

bool AreOneWave(const Wave& a, const Wave& b) {
  return a.vmid == b.vmid && a.hardware_id == b.hardware_id &&
         std::max(a.pc, b.pc) - std::min(a.pc, b.pc) < kMaxJumpBytes;
}

}  // namespace

absl::StatusOr<Sweep> SweepSlots(WaveSource& source, const WaveLayout& layout, uint32_t max_slots,
                                 uint64_t max_ns, absl::FunctionRef<bool()> is_in_use,
                                 std::mt19937& random) {
  Sweep sweep;
  ASSIGN_OR_RETURN(const WaveSource::PasidTable before, source.ReadPasidTable());
  auto is_valid = [&](uint32_t entry) { return layout.PasidIn(entry) != 0; };
  sweep.found_owners = std::ranges::any_of(before, is_valid);
  if (!sweep.found_owners && !is_in_use()) return sweep;
  std::uniform_int_distribution<uint32_t> any_slot(0, layout.SlotCount() - 1);
  for (const uint64_t start_ns = abi::BoottimeNs();
       sweep.slots_read < max_slots && abi::BoottimeNs() - start_ns < max_ns; ++sweep.slots_read) {
    const WaveSlot slot = layout.SlotAt(any_slot(random));
    ASSIGN_OR_RETURN(const std::optional<Wave> first, source.ReadSlot(slot));
    if (!first) continue;
    // A wave's registers are not read at one moment, and its owner comes after its PC. Reading
    // twice puts the second PC between two sightings of the owner.
    const uint64_t time_ns = abi::BoottimeNs();
    ASSIGN_OR_RETURN(const std::optional<Wave> wave, source.ReadSlot(slot));
    if (wave && AreOneWave(*first, *wave)) {
      sweep.samples.push_back({time_ns, layout.PasidIn(before[wave->vmid]), slot.xcc, *wave});
    } else {
      ++sweep.unattributed;
    }
  }
  ASSIGN_OR_RETURN(const WaveSource::PasidTable after, source.ReadPasidTable());
  sweep.found_owners |= std::ranges::any_of(after, is_valid);
  sweep.unattributed += std::erase_if(sweep.samples, [&](const Sweep::Sample& sample) {
    return sample.pasid == 0 || before[sample.wave.vmid] != after[sample.wave.vmid];
  });
  return sweep;
}

}  // namespace rocprofd::daemon
