#include "client/pc_sampling/hot_spots.h"

#include <fmt/core.h>

#include <algorithm>

namespace rocprofd::analysis {
namespace {

using Spot = HotSpots::Spot;

// Puts the costliest first.
void Sort(std::vector<Spot>& spots) {
  std::ranges::sort(spots, {}, [](const Spot& spot) {
    return std::pair(~spot.weight(), spot.location->address);
  });
}

std::vector<Spot> ByLine(const std::vector<Spot>& instructions) {
  std::map<std::string, Spot> by_source;
  for (const Spot& instruction : instructions) {
    by_source.try_emplace(instruction.location->Source(), Spot{{}, instruction.location})
        .first->second += instruction;
  }
  std::vector<Spot> lines;
  lines.reserve(by_source.size());
  for (auto& [source, line] : by_source) lines.push_back(std::move(line));
  Sort(lines);
  return lines;
}

}  // namespace

Cost& Cost::operator+=(const Cost& other) {
  samples += other.samples;
  for (const auto& [reason, count] : other.stalls) stalls[reason] += count;
  hits += other.hits;
  latency_cycles += other.latency_cycles;
  stall_cycles += other.stall_cycles;
  idle_cycles += other.idle_cycles;
  return *this;
}

std::string Cost::MainStall() const {
  if (stalls.empty()) return "";
  const auto& [reason, count] =
      *std::ranges::max_element(stalls, {}, [](const auto& entry) { return entry.second; });
  return fmt::format("{:.1f}% {}", 100.0 * count / samples, reason);
}

void RankKernels(const InstructionCosts& costs, HotSpots& spots) {
  std::map<const capture::Kernel*, HotSpots::Kernel> kernels;
  for (const auto& [location, cost] : costs) {
    HotSpots::Kernel& kernel = kernels[location->function];
    kernel.function = location->function;
    kernel += cost;
    kernel.instructions.push_back({cost, location});
  }
  for (auto& [function, kernel] : kernels) {
    Sort(kernel.instructions);
    kernel.lines = ByLine(kernel.instructions);
    spots += kernel;
    spots.kernels.push_back(std::move(kernel));
  }
  std::ranges::sort(spots.kernels, {}, [](const HotSpots::Kernel& kernel) {
    return std::pair(~kernel.weight(), std::string_view(kernel.function->mangled_name()));
  });
}

absl::StatusOr<HotSpots> FindHotSpots(CaptureView& view, Symbolizer& symbolizer) {
  HotSpots result;
  InstructionCosts costs;
  RETURN_IF_ERROR(ForEachSample(view, symbolizer, [&](const Sample& sample) {
    Cost& cost = costs[&sample.location];
    ++cost.samples;
    if (sample.is_stochastic() && !sample.record.issued)
      ++cost.stalls[StallReasonOf(sample.record)];
    ++result.samples_by_xcc[sample.record.xcc];
    result.outside_known_code += sample.location.code_object.empty();
    result.without_dispatch += sample.dispatch == nullptr;
    return absl::OkStatus();
  }));
  RankKernels(costs, result);
  return result;
}

Labels LabelKernels(const HotSpots& spots) {
  std::vector<std::string_view> names;
  names.reserve(spots.kernels.size());
  for (const HotSpots::Kernel& kernel : spots.kernels) names.emplace_back(kernel.function->name());
  return Labels(names);
}

}  // namespace rocprofd::analysis
