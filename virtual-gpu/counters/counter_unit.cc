#include "virtual-gpu/counters/counter_unit.h"

#include <algorithm>

#include "virtual-gpu/device/clock.h"
#include "virtual-gpu/device/fault.h"
#include "virtual-gpu/device/workgroups.h"

namespace rocprofd::vgpu {
namespace {

enum PerfmonState : uint32_t { kReset, kRun, kStop };
constexpr uint32_t kSample = 1 << 10;
constexpr uint32_t kEventMask = 0x1ff;

}  // namespace

CounterUnit::CounterUnit(CounterState& state, const Architecture& architecture)
    : state_(state), architecture_(architecture), selections_(architecture.xccs) {}

bool CounterUnit::Write(uint32_t xcc, uint32_t address, uint32_t value,
                        PerfcountEnable& queue_enable) {
  switch (address) {
    case kGrbmGfxIndex:
      selections_[xcc] = {value};
      return true;
    case kComputePerfcountEnable:
      queue_enable = value & 1 ? PerfcountEnable(state_.times_locked) : std::nullopt;
      return true;
    case kPerfmonClockControl:
      state_.is_clock_ungated[xcc] = value & 1;
      return true;
    case kCpPerfmonControl:
      Control(xcc, value);
      return true;
    default:
      break;
  }
  for (uint32_t block = 0; block < kCounterBlocks.size(); ++block) {
    for (uint32_t counter = 0; counter < kCounterBlocks[block].counters; ++counter) {
      if (address != kCounterBlocks[block].selects[counter]) continue;
      Select(xcc, block, counter, value);
      return true;
    }
  }
  return false;
}

std::optional<uint32_t> CounterUnit::Read(uint32_t xcc, uint32_t address) const {
  for (uint32_t index = 0; index < kCounterBlocks.size(); ++index) {
    const CounterBlock& block = kCounterBlocks[index];
    for (uint32_t counter = 0; counter < block.counters; ++counter) {
      const bool is_low = address == block.lows[counter];
      if (!is_low && address != block.lows[counter] + block.high_from_low) continue;
      const GfxIndex chosen = selections_[xcc];
      const Place place{xcc, block.Addressable() > 1 ? chosen.instance() : 0,
                        block.is_in_each_engine ? chosen.engine() : 0};
      if ((block.is_in_each_engine && chosen.all_engines()) ||
          (block.Addressable() > 1 && chosen.all_instances()) ||
          place.instance >= block.Addressable() || place.engine >= EnginesOf(index)) {
        Fault("counter register %#x is read while GRBM_GFX_INDEX is %#x", address, chosen.word);
      }
      return UnitAt(index, place)[counter].sampled >> (is_low ? 0 : 32);
    }
  }
  return std::nullopt;
}

void CounterUnit::OnKernelEnded(const EndedKernel& kernel) {
  if (!state_.is_running[0]) return;
  const uint64_t workgroups = WorkgroupCount(kernel.packet);
  const uint64_t waves_of_workgroup = WavesPerWorkgroup(kernel.packet);

  std::vector<CounterEvent> planted;
  for (const PlantedCount& count : kernel.counts) {
    const std::optional<CounterEvent> event = FindCounterEvent(count.event, architecture_);
    if (!event || std::ranges::count(planted, *event) != 0) continue;
    planted.push_back(*event);
    Add(*event, kernel, [&](Place place, uint64_t rank, uint64_t all) -> uint64_t {
      using enum PlantedCount::Spread;
      if (count.spread == kByPlace) {
        return count.value + 10000ULL * place.xcc + 100ULL * place.instance + place.engine;
      }
      const uint64_t times = count.spread == kPerWave ? workgroups * waves_of_workgroup : 1;
      return ShareOf(count.value * times, rank, all);
    });
  }
  if (std::ranges::count(planted, kWavesEvent) == 0) {
    // Workgroups go to the XCCs in turn, and in each to its engines in turn.
    Add(kWavesEvent, kernel, [&](Place place, uint64_t, uint64_t all) {
      const uint32_t turn = place.engine * architecture_.xccs + place.xcc;
      return ShareOf(workgroups, turn, all) * waves_of_workgroup;
    });
  }
  if (std::ranges::count(planted, kActiveCyclesEvent) == 0) {
    Add(kActiveCyclesEvent, kernel,
        [&](Place, uint64_t, uint64_t) { return ToCycles(kernel.end_ns - kernel.start_ns); });
  }
}

void CounterUnit::Control(uint32_t xcc, uint32_t value) {
  CounterState::Xcc& own = state_.xccs[xcc];
  const uint32_t wanted = value & 0xf;
  if (wanted > kStop) Fault("CP_PERFMON_CNTL is set to %#x, which is not modelled", value);
  const uint64_t now_ns = NowNs();
  if (state_.is_running[xcc].exchange(wanted == kRun)) {
    const uint64_t cycles = ToCycles(now_ns - std::min<uint64_t>(now_ns, own.running_since_ns));
    for (CounterState::Counter& counter : UnitAt(kGrbmBlock, {xcc, 0, 0})) {
      if (counter.event == kCyclesEvent.id && (value & kSample)) counter.value = cycles;
    }
  } else {
    own.running_since_ns = now_ns;
  }
  if (wanted != kReset && !(value & kSample)) return;
  for (uint32_t block = 0; block < kCounterBlocks.size(); ++block) {
    const uint32_t units = EnginesOf(block) * kCounterBlocks[block].Addressable();
    for (uint32_t unit = 0; unit < units; ++unit) {
      for (uint32_t i = 0; i < kCounterBlocks[block].counters; ++i) {
        CounterState::Counter& counter = own.blocks[block][unit][i];
        if (wanted == kReset) counter.value.store(0, std::memory_order_relaxed);
        counter.sampled.store(counter.value, std::memory_order_relaxed);
      }
    }
  }
}

void CounterUnit::Select(uint32_t xcc, uint32_t block, uint32_t counter, uint32_t value) {
  const GfxIndex chosen = selections_[xcc];
  const uint32_t instances = kCounterBlocks[block].Addressable();
  for (uint32_t engine = 0; engine < EnginesOf(block); ++engine) {
    if (EnginesOf(block) > 1 && !chosen.all_engines() && chosen.engine() != engine) continue;
    for (uint32_t instance = 0; instance < instances; ++instance) {
      if (instances > 1 && !chosen.all_instances() && chosen.instance() != instance) continue;
      UnitAt(block, {xcc, instance, engine})[counter].event = value & kEventMask;
    }
  }
}

// An accumulator gets the count of the event before it. A level's own counter shows 0 once the
// kernel has ended.
template <typename Amount>
void CounterUnit::Add(CounterEvent event, const EndedKernel& kernel, Amount amount) {
  const bool is_sq = event.block == kSqBlock;
  if (is_sq && kernel.queue_enable != state_.times_locked && !state_.profiler_lock.IsHeld()) return;
  const CounterBlock& block = kCounterBlocks[event.block];
  const bool is_level = IsLevel(event, architecture_);
  const uint32_t instances = block.Present(architecture_), engines = EnginesOf(event.block);
  const uint32_t all = architecture_.xccs * instances * engines;
  for (uint32_t rank = 0; rank < all; ++rank) {
    const Place place{rank / engines / instances, rank / engines % instances, rank % engines};
    const uint64_t since_ns = state_.xccs[place.xcc].running_since_ns;
    if (!state_.is_running[place.xcc] || !state_.is_clock_ungated[place.xcc] ||
        since_ns > kernel.end_ns) {
      continue;
    }
    uint64_t count = amount(place, rank, all);
    if (since_ns > kernel.start_ns) {
      count = __uint128_t{count} * (kernel.end_ns - since_ns) / (kernel.end_ns - kernel.start_ns);
    }
    CounterState::Unit& unit = UnitAt(event.block, place);
    for (uint32_t i = 0; i < block.counters; ++i) {
      if (unit[i].event != event.id) continue;
      const uint32_t next = is_sq && i + 1 < block.counters ? unit[i + 1].event.load() : 0;
      if (next == kCoarseAccumulator || next == FineAccumulator(architecture_)) {
        unit[i + 1].value += next == kCoarseAccumulator ? count / 4 : count;
      }
      if (!is_level) unit[i].value += count;
    }
  }
}

uint32_t CounterUnit::EnginesOf(uint32_t block) const {
  return kCounterBlocks[block].is_in_each_engine ? architecture_.shader_engines : 1;
}

CounterState::Unit& CounterUnit::UnitAt(uint32_t block, Place place) const {
  return state_.xccs[place.xcc].blocks[block].at(place.instance * EnginesOf(block) + place.engine);
}

}  // namespace rocprofd::vgpu
