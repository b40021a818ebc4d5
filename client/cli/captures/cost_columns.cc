#include "client/cli/captures/cost_columns.h"

#include <fmt/core.h>

#include <functional>
#include <map>

#include "base/text.h"
#include "client/cli/output.h"

namespace rocprofd::cli {
namespace {

std::string ShareText(uint64_t part, uint64_t whole) {
  return fmt::format("{:.1f}%", whole == 0 ? 0 : 100.0 * part / whole);
}

}  // namespace

std::vector<std::string> CostHeadings(CostKind kind) {
  if (kind == CostKind::kThreadTrace) return {">HITS", ">LATENCY", ">SHARE", ">STALL", ">IDLE"};
  if (kind == CostKind::kSamplesWithStalls) return {">SAMPLES", ">SHARE", "STALLED"};
  return {">SAMPLES", ">SHARE"};
}

std::vector<std::string> CostCells(CostKind kind, const analysis::Cost* cost,
                                   const analysis::Cost& whole) {
  if (cost == nullptr) return std::vector<std::string>(CostHeadings(kind).size());
  const std::string share = ShareText(cost->weight(), whole.weight());
  if (kind == CostKind::kThreadTrace) {
    return {std::to_string(cost->hits), std::to_string(cost->latency_cycles), share,
            std::to_string(cost->stall_cycles), std::to_string(cost->idle_cycles)};
  }
  std::vector<std::string> cells = {std::to_string(cost->samples), share};
  if (kind == CostKind::kSamplesWithStalls) cells.push_back(cost->MainStall());
  return cells;
}

std::string DescribeCost(CostKind kind, const analysis::Cost& cost, const analysis::Cost& whole) {
  return fmt::format("{}, {}",
                     Counted(cost.weight(), kind == CostKind::kThreadTrace ? "cycle" : "sample"),
                     ShareText(cost.weight(), whole.weight()));
}

std::string DescribeStalls(CostKind kind, const analysis::Cost& cost) {
  if (kind == CostKind::kSamples) return "";
  if (kind == CostKind::kThreadTrace) {
    return fmt::format("Waves were stalled for {} of those cycles, and idle for {} more.",
                       ShareText(cost.stall_cycles, cost.latency_cycles), cost.idle_cycles);
  }
  std::multimap<uint64_t, std::string_view, std::greater<>> reasons;
  uint64_t stalled = 0;
  for (const auto& [reason, count] : cost.stalls) {
    reasons.emplace(count, reason);
    stalled += count;
  }
  std::string text = "Waves were stalled in " + ShareText(stalled, cost.samples);
  std::string_view separator = ": ";
  for (const auto& [count, reason] : reasons) {
    text += fmt::format("{}{} {}", separator, ShareText(count, cost.samples), reason);
    separator = ", ";
  }
  return text + ".";
}

std::string SourceTextOf(const analysis::Location& location, analysis::SourceFiles& sources,
                         size_t width) {
  if (location.line == 0) return "(no source line)";
  return CutWithEllipsis(sources.LineOf(location.file, location.line), width);
}

}  // namespace rocprofd::cli
