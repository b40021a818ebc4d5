#include "counters/blocks.h"

#include <algorithm>

namespace rocprofd::counters {
namespace {

using Instances = Block::Instances;

constexpr Block kBlocks[] = {
    {"CPC", 0, 2, 255, Instances::kOne, false},
    {"CPF", 1, 2, 63, Instances::kOne, false},
    {"GRBM", 3, 2, 63, Instances::kOne, false},
    {"SPI", 5, 6, 255, Instances::kOne, true},
    {"SQ", 6, 8, 511, Instances::kOne, true},
    {"TA", 10, 2, 255, Instances::kPerCu, true},
    {"TCA", 11, 4, 255, Instances::kThirtyTwo, false},
    {"TCC", 12, 4, 255, Instances::kPerL2Channel, false},
    {"TCP", 13, 4, 255, Instances::kPerCu, true},
    {"TD", 14, 2, 255, Instances::kPerCu, true},
};

uint64_t AtLeastOne(const v1::Gpu& gpu, const std::string& property) {
  return std::max<uint64_t>(PropertyOf(gpu, property), 1);
}

uint32_t InstancesOf(const Block& block, const v1::Gpu& gpu) {
  constexpr uint64_t kMostCusPerArray = 16;
  const uint64_t arrays = AtLeastOne(gpu, "array_count");
  switch (block.instances) {
    case Instances::kOne:
      break;
    case Instances::kPerCu:
      // Arrays differ in which CUs are fused off, so aqlprofile reads one more than the mean.
      return std::min((gpu.compute_units() + arrays - 1) / arrays + 1, kMostCusPerArray);
    case Instances::kPerL2Channel:
      return gpu.architecture() == "gfx90a" ? 32 : 16;
    case Instances::kThirtyTwo:
      return 32;
  }
  return 1;
}

}  // namespace

const Block* FindBlock(std::string_view name) {
  const Block* block = std::ranges::find(kBlocks, name, &Block::name);
  return block == std::end(kBlocks) ? nullptr : block;
}

bool HasCounters(std::string_view architecture) {
  return std::ranges::count(kArchitectures, architecture) != 0;
}

uint64_t PropertyOf(const v1::Gpu& gpu, const std::string& name, uint64_t otherwise) {
  const auto property = gpu.properties().find(name);
  return property == gpu.properties().end() ? otherwise : property->second;
}

std::vector<v1::CounterDimension> DimensionsOf(const Block& block, const v1::Gpu& gpu) {
  const uint64_t xccs = AtLeastOne(gpu, "num_xcc");
  // The driver's count of arrays is over all XCCs.
  const uint64_t engines =
      AtLeastOne(gpu, "array_count") / AtLeastOne(gpu, "simd_arrays_per_engine") / xccs;
  const uint64_t extents[] = {xccs, InstancesOf(block, gpu),
                              block.per_engine ? std::max<uint64_t>(engines, 1) : 1};
  std::vector<v1::CounterDimension> dimensions(std::size(kDimensions));
  for (size_t i = 0; i < dimensions.size(); ++i) {
    dimensions[i].set_name(std::string(kDimensions[i]));
    dimensions[i].set_extent(extents[i]);
  }
  return dimensions;
}

uint64_t ValueCount(const v1::CounterDefinition& counter) {
  uint64_t count = 1;
  for (const v1::CounterDimension& dimension : counter.dimensions()) count *= dimension.extent();
  return count;
}

}  // namespace rocprofd::counters
