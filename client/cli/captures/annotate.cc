#include "client/cli/captures/annotate.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "client/cli/json.h"
#include "client/cli/output.h"
#include "client/pc_sampling/hot_spots.h"

namespace rocprofd::cli {
namespace {

using analysis::HotSpots;

constexpr size_t kKernelWidth = 160;
constexpr size_t kFiguresWidth = 26;  // After a kernel's name.

std::string Share(uint64_t part, uint64_t whole) {
  return fmt::format("{:.1f}%", 100.0 * part / whole);
}

template <typename Item>
std::span<const Item> Top(const std::vector<Item>& items, size_t count) {
  return std::span(items).first(count == 0 ? items.size() : std::min(count, items.size()));
}

void PrintKernel(const HotSpots::Kernel& kernel, const AnnotateRequest& request, bool has_stalls) {
  const bool by_line = request.by == "line";
  std::vector<std::string> headings = {">SAMPLES", ">SHARE"};
  if (!by_line) headings.insert(headings.end(), {">OFFSET", "INSTRUCTION"});
  if (has_stalls) headings.emplace_back("STALLED");
  headings.emplace_back("SOURCE");
  Table table(headings);
  const std::vector<HotSpots::Spot>& spots = by_line ? kernel.lines : kernel.instructions;
  for (const HotSpots::Spot& spot : Top(spots, request.top)) {
    std::vector<std::string> row = {std::to_string(spot.samples),
                                    Share(spot.samples, kernel.samples)};
    if (!by_line) {
      row.insert(row.end(),
                 {fmt::format("{:#x}", spot.location->offset), spot.location->instruction});
    }
    if (has_stalls) row.push_back(spot.MainStall());
    row.push_back(spot.location->Source());
    table.AddRow(row);
  }
  table.Print();
  if (const size_t rest = spots.size() - Top(spots, request.top).size()) {
    fmt::print("and {} more; --top 0 shows all\n", rest);
  }
}

void PrintText(const HotSpots& spots, const v1::Session& session, const AnnotateRequest& request) {
  const v1::PcSamplingAccount& account = session.pc_sampling();
  fmt::print("{} by {}: {} outside known code, {} without a known dispatch.\n",
             Counted(spots.samples, "sample"), DescribeSampling(account.setting()),
             spots.outside_known_code, spots.without_dispatch);
  if (account.unattributed() != 0) {
    fmt::print("{} on these GPUs could not be attributed to any process.\n",
               Counted(account.unattributed(), "further wave"));
  }
  const analysis::Labels labels = LabelKernels(spots);
  const size_t columns = TerminalColumns();
  const size_t width =
      columns == 0 ? kKernelWidth : std::max(columns, 2 * kFiguresWidth) - kFiguresWidth;
  for (const HotSpots::Kernel& kernel : Top(spots.kernels, request.top)) {
    fmt::print("\n{}: {}, {}\n", labels.Of(kernel.function->name(), width),
               Counted(kernel.samples, "sample"), Share(kernel.samples, spots.samples));
    PrintKernel(kernel, request, account.setting().method() == v1::PcSampling::METHOD_STOCHASTIC);
  }
  if (const size_t rest = spots.kernels.size() - Top(spots.kernels, request.top).size()) {
    fmt::print("\nand {}; --top 0 shows all\n", Counted(rest, "more kernel"));
  }
}

Json SpotsToJson(const std::vector<HotSpots::Spot>& spots, bool are_instructions) {
  Json list = Json::array();
  for (const auto& [location, samples, stalls] : spots) {
    Json& spot = list.emplace_back(Json{{"samples", samples}});
    if (are_instructions) {
      spot["address"] = fmt::format("{:#x}", location->address);
      spot["offset"] = fmt::format("{:#x}", location->offset);
      spot["instruction"] = location->instruction;
    }
    spot["file"] = location->file;
    spot["line"] = location->line;
    for (const auto& [reason, count] : stalls) spot["stalls"][std::string(reason)] = count;
  }
  return list;
}

void PrintAsJson(const HotSpots& spots, const v1::Session& session) {
  Json all = {{"sampling", JsonOf(session.pc_sampling())},
              {"samples", spots.samples},
              {"outside_known_code", spots.outside_known_code},
              {"without_dispatch", spots.without_dispatch},
              {"samples_by_xcc", Json::object()},
              {"kernels", Json::array()}};
  for (const auto& [xcc, count] : spots.samples_by_xcc)
    all["samples_by_xcc"][std::to_string(xcc)] = count;
  for (const HotSpots::Kernel& kernel : spots.kernels) {
    all["kernels"].push_back({{"name", ValidUtf8(kernel.function->name())},
                              {"mangled_name", ValidUtf8(kernel.function->mangled_name())},
                              {"code_object", kernel.instructions[0].location->code_object},
                              {"samples", kernel.samples},
                              {"instructions", SpotsToJson(kernel.instructions, true)},
                              {"lines", SpotsToJson(kernel.lines, false)}});
  }
  fmt::print("{}", Dump(all, /*indent=*/1));
}

}  // namespace

Outcome RunAnnotate(const AnnotateRequest& request, const Globals& globals) {
  ASSIGN_OR_RETURN(const auto view, analysis::CaptureView::Open(request.path, request.filter));
  const v1::Session& session = view->reader().session();
  if (!session.has_pc_sampling()) {
    return absl::FailedPreconditionError(request.path +
                                         " has no PC samples; record it with --pc-sampling");
  }
  ASSIGN_OR_RETURN(const auto symbolizer, analysis::Symbolizer::Open(*view));
  ASSIGN_OR_RETURN(const HotSpots spots, FindHotSpots(*view, *symbolizer));
  if (globals.json) {
    PrintAsJson(spots, session);
  } else {
    PrintText(spots, session, request);
  }
  for (const std::string& warning : symbolizer->warnings()) Say(warning);
  const uint64_t recorded = view->reader().record_count(ROCPROFD_KIND_PC_SAMPLE);
  const int status = SayCompleteness(session.completeness(), recorded);
  if (spots.samples != 0 || recorded == 0) return status;
  Say("none of the capture's samples passes the filters");
  return kExitIncomplete;
}

}  // namespace rocprofd::cli
