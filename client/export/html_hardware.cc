#include "client/export/html_hardware.h"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "base/text.h"
#include "client/pc_sampling/hot_spots.h"
#include "client/thread_trace/inspection_tables.h"

namespace rocprofd::exporters {
namespace {

using analysis::FormatPercent;
using analysis::HotSpots;
using analysis::Share;

constexpr size_t kMaxKernels = 8;
constexpr size_t kMaxInstructions = 10;
constexpr size_t kMaxStreams = 32;
constexpr size_t kNameWidth = 160;

analysis::Section InstructionsOf(const HotSpots::Kernel& kernel, bool has_stalls) {
  analysis::Section table{.headings = {">SAMPLES", ">SHARE", ">OFFSET", "INSTRUCTION", "SOURCE"}};
  if (has_stalls) table.headings.emplace_back("STALLED");
  for (const HotSpots::Spot& spot : kernel.instructions | std::views::take(kMaxInstructions)) {
    const analysis::Location& location = *spot.location;
    table.rows.push_back(
        {std::to_string(spot.samples), FormatPercent(Share(spot.samples, kernel.samples)),
         fmt::format("{:#x}", location.offset), location.instruction, location.Source()});
    if (has_stalls) table.rows.back().push_back(spot.MainStall());
  }
  if (const size_t rest = kernel.instructions.size() - table.rows.size())
    table.notes = {analysis::AndMore(rest)};
  return table;
}

}  // namespace

absl::Status AddHotInstructions(analysis::CaptureView& view, HtmlPage& page) {
  if (view.reader().record_count(ROCPROFD_KIND_PC_SAMPLE) == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto symbolizer, analysis::Symbolizer::Open(view));
  ASSIGN_OR_RETURN(const HotSpots spots, FindHotSpots(view, *symbolizer));
  if (spots.samples == 0) return absl::OkStatus();
  const bool has_stalls =
      view.reader().session().pc_sampling().setting().method() == v1::PcSampling::METHOD_STOCHASTIC;

  const analysis::Labels labels = LabelKernels(spots);
  page.AddHeading("Hot instructions: " + Counted(spots.samples, "PC sample"));
  for (const HotSpots::Kernel& kernel : spots.kernels | std::views::take(kMaxKernels)) {
    page.AddSubheading(fmt::format("{}: {} of the samples",
                                   labels.Of(kernel.function->name(), kNameWidth),
                                   FormatPercent(Share(kernel.samples, spots.samples))));
    page.AddTable(InstructionsOf(kernel, has_stalls));
  }
  analysis::Section rest{.notes = {symbolizer->warnings().begin(), symbolizer->warnings().end()}};
  if (spots.kernels.size() > kMaxKernels) {
    rest.notes.push_back(fmt::format("`rocprofctl annotate` shows {}.",
                                     Counted(spots.kernels.size() - kMaxKernels, "more kernel")));
  }
  page.AddTable(rest);
  return absl::OkStatus();
}

void AddOccupancy(const thread_trace::Inspection& inspection, HtmlPage& page) {
  std::vector<const thread_trace::InspectedStream*> with_waves;
  uint64_t peak = 0;
  for (const thread_trace::InspectedStream& stream : inspection) {
    if (stream.summary.occupancy.peak() == 0) continue;
    with_waves.push_back(&stream);
    peak = std::max(peak, stream.summary.occupancy.peak());
  }
  if (with_waves.empty()) return;

  std::vector<HtmlPage::Strip> strips;
  for (const thread_trace::InspectedStream* stream : with_waves | std::views::take(kMaxStreams)) {
    const thread_trace::Occupancy& occupancy = stream->summary.occupancy;
    std::vector<double> shares = occupancy.Means();
    for (double& waves : shares) waves /= peak;
    strips.push_back(
        {TitleOf(*stream), std::move(shares), fmt::format("peak {}", occupancy.peak())});
  }
  page.AddHeading("Wave occupancy");
  page.AddStrips(strips, {"first wave starts", "last wave ends"});
  analysis::Section key{
      .notes = {fmt::format("Resident waves of each shader engine. The full height is {}.", peak)}};
  if (with_waves.size() > strips.size())
    key.notes.push_back(analysis::AndMore(with_waves.size() - strips.size()));
  page.AddTable(key);
}

}  // namespace rocprofd::exporters
