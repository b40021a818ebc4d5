// The blocks of gfx9 that count events, their registers, and the events that a test can name. All
// are constants.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "virtual-gpu/node/hardware.h"

namespace rocprofd::vgpu {

inline constexpr uint32_t kMaxCountersOfBlock = 8;

struct CounterBlock {
  enum class Instances { kOne, kPerCu, kPerL2Channel, kThirtyTwo };

  // Counts the instances that have registers. A block of a CU has registers for 16 CUs, whether or
  // not they exist.
  uint32_t Addressable() const;
  // Counts the instances that see any work.
  uint32_t Present(const Architecture& architecture) const;

  std::string_view name;
  uint32_t counters;
  Instances instances;
  bool is_in_each_engine;
  std::array<uint32_t, kMaxCountersOfBlock> selects;
  std::array<uint32_t, kMaxCountersOfBlock> lows;
  int high_from_low = 1;
};

inline constexpr auto kCounterBlocks = [] {
  using enum CounterBlock::Instances;
  return std::to_array<CounterBlock>({
      {"GRBM", 2, kOne, false, {0xd840, 0xd841}, {0xd040, 0xd043}},
      {"SQ",
       8,
       kOne,
       true,
       {0xd9c0, 0xd9c1, 0xd9c2, 0xd9c3, 0xd9c4, 0xd9c5, 0xd9c6, 0xd9c7},
       {0xd1c0, 0xd1c2, 0xd1c4, 0xd1c6, 0xd1c8, 0xd1ca, 0xd1cc, 0xd1ce}},
      {"SPI",
       6,
       kOne,
       true,
       {0xd980, 0xd981, 0xd982, 0xd983, 0xd988, 0xd989},
       {0xd181, 0xd183, 0xd185, 0xd187, 0xd189, 0xd18b},
       -1},
      {"TA", 2, kPerCu, true, {0xdac0, 0xdac2}, {0xd2c0, 0xd2c2}},
      {"TD", 2, kPerCu, true, {0xdb00, 0xdb02}, {0xd300, 0xd302}},
      {"TCP", 4, kPerCu, true, {0xdb40, 0xdb42, 0xdb44, 0xdb45}, {0xd340, 0xd342, 0xd344, 0xd346}},
      {"TCC",
       4,
       kPerL2Channel,
       false,
       {0xdb80, 0xdb82, 0xdb84, 0xdb85},
       {0xd380, 0xd382, 0xd384, 0xd386}},
      {"TCA",
       4,
       kThirtyTwo,
       false,
       {0xdb90, 0xdb92, 0xdb94, 0xdb95},
       {0xd390, 0xd392, 0xd394, 0xd396}},
      {"CPC", 2, kOne, false, {0xd809, 0xd803}, {0xd006, 0xd004}},
      {"CPF", 2, kOne, false, {0xd807, 0xd805}, {0xd00a, 0xd008}},
  });
}();

inline constexpr uint32_t kGrbmBlock = 0;
inline constexpr uint32_t kSqBlock = 1;

struct CounterEvent {
  bool operator==(const CounterEvent&) const = default;

  uint32_t block;  // In kCounterBlocks.
  uint32_t id;
};

inline constexpr CounterEvent kCyclesEvent = {kGrbmBlock, 0};
inline constexpr CounterEvent kActiveCyclesEvent = {kGrbmBlock, 2};
inline constexpr CounterEvent kWavesEvent = {kSqBlock, 4};

// Takes AMD's name of an event, or BLOCK.ID. Returns nothing if the architecture has no such event.
std::optional<CounterEvent> FindCounterEvent(std::string_view name,
                                             const Architecture& architecture);
// Whether any architecture has an event of this name.
bool IsCounterEvent(std::string_view name);

// Whether the event tells how many of something there are at the moment, and not how many have
// been.
bool IsLevel(CounterEvent event, const Architecture& architecture);

// The SQ events that sum up what the counter before them sees: every fourth cycle, and every cycle.
inline constexpr uint32_t kCoarseAccumulator = 1;
uint32_t FineAccumulator(const Architecture& architecture);

}  // namespace rocprofd::vgpu
