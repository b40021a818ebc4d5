// The performance counters, as one process sees them. The Device owns the CounterUnits, for the
// engine's thread.
#pragma once

#include <hsa/hsa.h>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "virtual-gpu/counters/counter_state.h"
#include "virtual-gpu/counters/counts_rule.h"
#include "virtual-gpu/device/registers.h"

namespace rocprofd::vgpu {

// A queue's COMPUTE_PERFCOUNT_ENABLE, without which the SQ block ignores its waves. If it is set,
// it holds CounterState::times_locked of that moment.
using PerfcountEnable = std::optional<uint32_t>;

// A kernel's counts arrive all at once, when it ends.
class CounterUnit {
 public:
  struct EndedKernel {
    const std::vector<PlantedCount>& counts;
    const hsa_kernel_dispatch_packet_t& packet;
    PerfcountEnable queue_enable;
    uint64_t start_ns;
    uint64_t end_ns;
  };

  CounterUnit(CounterState& state, const Architecture& architecture);

  // Write returns false, and Read returns nothing, if the register does not belong to the counters.
  bool Write(uint32_t xcc, uint32_t address, uint32_t value, PerfcountEnable& queue_enable);
  std::optional<uint32_t> Read(uint32_t xcc, uint32_t address) const;

  void OnKernelEnded(const EndedKernel& kernel);

  CounterState& state() { return state_; }

 private:
  struct Place {
    uint32_t xcc;
    uint32_t instance;
    uint32_t engine;
  };

  void Control(uint32_t xcc, uint32_t value);
  void Select(uint32_t xcc, uint32_t block, uint32_t counter, uint32_t value);
  // `amount` takes a Place, its rank among the places that see work, and the number of those
  // places.
  template <typename Amount>
  void Add(CounterEvent event, const EndedKernel& kernel, Amount amount);

  uint32_t EnginesOf(uint32_t block) const;
  CounterState::Unit& UnitAt(uint32_t block, Place place) const;

  CounterState& state_;
  const Architecture& architecture_;
  std::vector<GfxIndex> selections_;  // By XCC.
};

// The counter units of a process's GPUs. Each is made when it is first needed.
class CounterUnits {
 public:
  explicit CounterUnits(const Node& node)
      : node_(node), architecture_(node.ReadHardware().architecture) {}

  CounterUnit& Of(const GpuIdentity& gpu) {
    std::optional<CounterUnit>& unit = units_[gpu.index];
    return unit ? *unit : unit.emplace(CounterState::Map(node_, gpu), architecture_);
  }

 private:
  const Node& node_;
  const Architecture& architecture_;
  std::array<std::optional<CounterUnit>, kMaxGpus> units_;
};

}  // namespace rocprofd::vgpu
