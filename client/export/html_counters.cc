#include "client/export/html_counters.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "base/units.h"
#include "client/analysis/counter_tables.h"

namespace rocprofd::exporters {
namespace {

using analysis::Bound;
using analysis::FormatFigure;
using analysis::KernelCounts;

constexpr size_t kMaxPoints = 20;
constexpr size_t kMaxStrips = 64;
constexpr size_t kLegendWidth = 44;
constexpr analysis::TableLimits kLimits{.rows = 25, .name_width = 64};

// The colours are 0 for bandwidth, 1 for compute, and 2 for neither.
size_t ColourOf(Bound bound) {
  if (bound == Bound::kVector || bound == Bound::kMatrix) return 1;
  return bound == Bound::kUnknown || bound == Bound::kLatency || bound == Bound::kLaunchSize ? 2
                                                                                             : 0;
}

void AddRoofline(const analysis::Report& report, size_t model, HtmlPage& page) {
  const auto& [gpu, peaks] = report.counts.models[model];
  if (peaks.vector_flops <= 0) return;
  HtmlPage::Roofline plot{
      .bandwidth = {peaks.hbm_bytes, "HBM " + FormatFigure(peaks.hbm_bytes, "B/s")},
      .colours = {"bandwidth-bound", "compute-bound", "neither"}};
  std::map<double, std::string> roofs = {{peaks.vector_flops, "vector"}};
  auto add_roof = [&](const std::string& type) {
    std::string& label = roofs[peaks.matrix_flops.at(type)];
    if (label.find(" " + type) == label.npos)
      label += (label.empty() ? "matrix " : label == "vector" ? ", matrix " : ", ") + type;
  };
  size_t absent = 0;
  for (const KernelCounts& kernel : report.counts.kernels) {
    if (kernel.model != model || !kernel.roofline) continue;
    const analysis::Roofline& place = *kernel.roofline;
    if (!(place.flops.value > 0 && place.hbm_bytes.value) || plot.points.size() == kMaxPoints) {
      ++absent;
      continue;
    }
    if (!place.matrix_type.empty()) add_roof(place.matrix_type);
    plot.points.push_back(
        {.intensity = place.intensity.value.value_or(HUGE_VAL),
         .flops = *place.flops.value,
         .colour = ColourOf(place.bound),
         .label = report.labels.Of(kernel.name, kLegendWidth),
         .detail = fmt::format("{}, grid {}, {}", FormatDuration(kernel.mean_ns.value_or(0)),
                               analysis::FormatExtents(kernel.grid), NamesOf(place.bound).words)});
  }
  if (plot.points.empty()) return;
  // One matrix roof is always drawn, to show what a kernel on the vector ALUs leaves unused.
  if (roofs.size() == 1) add_roof("F16");
  for (const auto& [flops, label] : roofs)
    plot.roofs.push_back({flops, label + " " + FormatFigure(flops, "FLOP/s")});
  page.AddHeading("Kernels on the roofline of " + gpu->name());
  page.AddRoofline(plot);
  if (absent == 0) return;
  page.AddTable({.notes = {fmt::format("Not drawn: {}, for lack of floating-point work, of passes "
                                       "or of room.",
                                       Counted(absent, "kernel"))}});
}

void AddGpus(const analysis::CounterReport& counts, const std::vector<std::string>& ticks,
             HtmlPage& page) {
  std::vector<HtmlPage::Strip> strips;
  for (const analysis::GpuCounts& gpu : counts.gpus) {
    for (const analysis::CounterSeries& series : gpu.series) {
      if (!IsShown(series) || !series.value || strips.size() == kMaxStrips) continue;
      HtmlPage::Strip& strip =
          strips.emplace_back(fmt::format("GPU {} {}{}", gpu.gpu->index(), series.name,
                                          series.mixes_passes ? " (mixes passes)" : ""),
                              std::vector<double>(), "max " + FormatValueOf(series, series.max));
      for (const std::optional<double>& bin : series.bins)
        strip.values.push_back(std::clamp(analysis::Share(bin.value_or(0), series.max), 0.0, 1.0));
    }
  }
  if (strips.empty()) return;
  page.AddHeading("Counters over time");
  page.AddStrips(strips, ticks);
}

}  // namespace

void AddCounters(const analysis::Report& report, const std::vector<std::string>& ticks,
                 HtmlPage& page) {
  for (size_t model = 0; model < report.counts.models.size(); ++model)
    AddRoofline(report, model, page);
  AddGpus(report.counts, ticks, page);
  for (const analysis::Section& section : analysis::DescribeCounters(report, kLimits))
    page.AddSection(section);
}

}  // namespace rocprofd::exporters
