#include "client/pc_sampling/hot_spots.h"

#include <fmt/core.h>

#include <algorithm>

namespace rocprofd::analysis {
namespace {

using Spot = HotSpots::Spot;

// The most sampled first.
void Sort(std::vector<Spot>& spots) {
  std::ranges::sort(
      spots, {}, [](const Spot& spot) { return std::pair(~spot.samples, spot.location->address); });
}

std::vector<Spot> ByLine(const std::vector<Spot>& instructions) {
  std::map<std::string, Spot> by_source;
  for (const Spot& instruction : instructions) {
    Spot& line = by_source.try_emplace(instruction.location->Source(), Spot{instruction.location})
                     .first->second;
    line.samples += instruction.samples;
    for (const auto& [reason, count] : instruction.stalls) line.stalls[reason] += count;
  }
  std::vector<Spot> lines;
  lines.reserve(by_source.size());
  for (auto& [source, line] : by_source) lines.push_back(std::move(line));
  Sort(lines);
  return lines;
}

}  // namespace

std::string HotSpots::Spot::MainStall() const {
  if (stalls.empty()) return "";
  const auto& [reason, count] =
      *std::ranges::max_element(stalls, {}, [](const auto& entry) { return entry.second; });
  return fmt::format("{:.1f}% {}", 100.0 * count / samples, reason);
}

absl::StatusOr<HotSpots> FindHotSpots(CaptureView& view, Symbolizer& symbolizer) {
  HotSpots result;
  absl::flat_hash_map<const Location*, Spot> spots;
  RETURN_IF_ERROR(ForEachSample(view, symbolizer, [&](const Sample& sample) {
    Spot& spot = spots.try_emplace(&sample.location, Spot{&sample.location}).first->second;
    ++spot.samples;
    if (sample.is_stochastic() && !sample.record.issued)
      ++spot.stalls[StallReasonOf(sample.record)];
    ++result.samples;
    ++result.samples_by_xcc[sample.record.xcc];
    result.outside_known_code += sample.location.code_object.empty();
    result.without_dispatch += sample.dispatch == nullptr;
    return absl::OkStatus();
  }));

  std::map<const capture::Kernel*, HotSpots::Kernel> kernels;
  for (auto& [location, spot] : spots) {
    HotSpots::Kernel& kernel = kernels[location->function];
    kernel.function = location->function;
    kernel.samples += spot.samples;
    kernel.instructions.push_back(std::move(spot));
  }
  for (auto& [function, kernel] : kernels) {
    Sort(kernel.instructions);
    kernel.lines = ByLine(kernel.instructions);
    result.kernels.push_back(std::move(kernel));
  }
  std::ranges::sort(result.kernels, {}, [](const HotSpots::Kernel& kernel) {
    return std::pair(~kernel.samples, std::string_view(kernel.function->mangled_name()));
  });
  return result;
}

Labels LabelKernels(const HotSpots& spots) {
  std::vector<std::string_view> names;
  names.reserve(spots.kernels.size());
  for (const HotSpots::Kernel& kernel : spots.kernels) names.emplace_back(kernel.function->name());
  return Labels(names);
}

}  // namespace rocprofd::analysis
