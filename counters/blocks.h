// The blocks of gfx90a, gfx942 and gfx950 that have counters: how many each counts at once, and
// how many values a counter has on one GPU. Constants and pure functions, for any thread.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "rocprofd/v1/counters.pb.h"
#include "rocprofd/v1/node.pb.h"

namespace rocprofd::counters {

inline constexpr std::string_view kArchitectures[] = {"gfx90a", "gfx942", "gfx950"};

// Every raw counter has all three dimensions. In this order, a value's index is its sample id in
// aqlprofile.
inline constexpr std::string_view kDimensions[] = {"XCC", "INSTANCE", "SHADER_ENGINE"};

struct Block {
  enum class Instances : uint8_t { kOne, kPerCu, kPerL2Channel, kThirtyTwo };

  std::string_view name;
  uint32_t id;        // The block's id in aqlprofile.
  uint32_t counters;  // How many events it counts in one pass.
  // We enforce this limit because aqlprofile writes any event into the select register, whose other
  // bits mean something else.
  uint32_t last_event;
  Instances instances;
  bool per_engine;
};

// Returns null for a block that is not known.
const Block* FindBlock(std::string_view name);

bool HasCounters(std::string_view architecture);

// Returns a property that the driver publishes, such as "simd_count".
uint64_t PropertyOf(const v1::Gpu& gpu, const std::string& name, uint64_t otherwise = 0);

std::vector<v1::CounterDimension> DimensionsOf(const Block& block, const v1::Gpu& gpu);

// Returns how many values the counter has, which is the product of its extents.
uint64_t ValueCount(const v1::CounterDefinition& counter);

inline bool IsRaw(const v1::CounterDefinition& definition) { return definition.formula().empty(); }

}  // namespace rocprofd::counters
