#include "client/cli/captures/annotate.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "client/cli/captures/annotate_json.h"
#include "client/cli/captures/listing_text.h"
#include "client/cli/output.h"
#include "client/thread_trace/decoded_streams.h"

namespace rocprofd::cli {
namespace {

using analysis::HotSpots;

constexpr size_t kKernelWidth = 160;
constexpr size_t kFiguresWidth = 26;  // After a kernel's name.
constexpr size_t kLineTextWidth = 80;

template <typename Item>
std::span<const Item> Top(const std::vector<Item>& items, size_t count) {
  return std::span(items).first(count == 0 ? items.size() : std::min(count, items.size()));
}

// Prints the kernels as the request asks, whatever measured them.
class Annotator {
 public:
  Annotator(const AnnotateRequest& request, const v1::Session& session, CostKind kind,
            analysis::Symbolizer& symbolizer)
      : request_(request),
        kind_(kind),
        symbolizer_(symbolizer),
        sources_(session, request.source_folders) {}

  void PrintText(const HotSpots& spots) {
    const analysis::Labels labels = LabelKernels(spots);
    const size_t columns = TerminalColumns();
    const size_t width =
        columns == 0 ? kKernelWidth : std::max(columns, 2 * kFiguresWidth) - kFiguresWidth;
    for (const HotSpots::Kernel& kernel : Top(spots.kernels, request_.top)) {
      fmt::print("\n{}: {}\n", labels.Of(kernel.function->name(), width),
                 DescribeCost(kind_, kernel, spots));
      if (const std::string stalls = DescribeStalls(kind_, kernel); !stalls.empty())
        fmt::print("{}\n", stalls);
      if (request_.listing) {
        PrintListing(MakeListing(kernel, symbolizer_), kernel, kind_, request_.top != 0, sources_);
      } else {
        PrintRanking(kernel);
      }
    }
    if (const size_t rest = spots.kernels.size() - Top(spots.kernels, request_.top).size()) {
      fmt::print("\nand {}; --top 0 shows all\n", Counted(rest, "more kernel"));
    }
    SayWarnings();
  }

  void PrintJson(const HotSpots& spots, Json all) {
    all["kernels"] = ListOf(spots.kernels, [&](const HotSpots::Kernel& kernel) {
      Json json = AnnotatedKernelJson(kernel, kind_);
      if (request_.listing)
        json.update(ListingJson(MakeListing(kernel, symbolizer_), kind_, sources_));
      return json;
    });
    fmt::print("{}", Dump(all, /*indent=*/1));
    SayWarnings();
  }

 private:
  void PrintRanking(const HotSpots::Kernel& kernel) {
    const bool by_line = request_.by == "line" && kernel.has_lines();
    if (request_.by == "line" && !by_line)
      fmt::print("It has no source lines, so these are its instructions.\n");
    std::vector<std::string> headings = CostHeadings(kind_);
    if (!by_line) headings.insert(headings.end(), {">OFFSET", "INSTRUCTION"});
    if (kernel.has_lines()) headings.emplace_back("SOURCE");
    if (by_line) headings.emplace_back("TEXT");
    Table table(headings);
    const std::vector<HotSpots::Spot>& spots = by_line ? kernel.lines : kernel.instructions;
    for (const HotSpots::Spot& spot : Top(spots, request_.top)) {
      const analysis::Location& location = *spot.location;
      std::vector<std::string> row = CostCells(kind_, &spot, kernel);
      if (!by_line)
        row.insert(row.end(), {fmt::format("{:#x}", location.offset), location.instruction});
      if (kernel.has_lines()) row.push_back(location.Source());
      if (by_line) row.push_back(SourceTextOf(location, sources_, kLineTextWidth));
      table.AddRow(row);
    }
    table.Print();
    if (const size_t rest = spots.size() - Top(spots, request_.top).size()) {
      fmt::print("and {} more; --top 0 shows all\n", rest);
    }
  }

  void SayWarnings() const {
    for (const std::string& warning : symbolizer_.warnings()) Say(warning);
    for (const std::string& warning : sources_.Warnings()) Say(warning);
  }

  const AnnotateRequest& request_;
  const CostKind kind_;
  analysis::Symbolizer& symbolizer_;
  analysis::SourceFiles sources_;
};

Outcome AnnotateSamples(analysis::CaptureView& view, const AnnotateRequest& request,
                        const Globals& globals) {
  const v1::Session& session = view.reader().session();
  const v1::PcSamplingAccount& account = session.pc_sampling();
  ASSIGN_OR_RETURN(const auto symbolizer, analysis::Symbolizer::Open(view));
  ASSIGN_OR_RETURN(const HotSpots spots, FindHotSpots(view, *symbolizer));
  const bool has_stalls = account.setting().method() == v1::PcSampling::METHOD_STOCHASTIC;
  Annotator annotator(request, session,
                      has_stalls ? CostKind::kSamplesWithStalls : CostKind::kSamples, *symbolizer);
  if (globals.json) {
    Json all = {{"sampling", JsonOf(account)},
                {"samples", spots.samples},
                {"outside_known_code", spots.outside_known_code},
                {"without_dispatch", spots.without_dispatch},
                {"samples_by_xcc", Json::object()}};
    for (const auto& [xcc, count] : spots.samples_by_xcc)
      all["samples_by_xcc"][std::to_string(xcc)] = count;
    annotator.PrintJson(spots, std::move(all));
  } else {
    fmt::print("{} by {}: {} outside known code, {} without a known dispatch.\n",
               Counted(spots.samples, "sample"), DescribeSampling(account.setting()),
               spots.outside_known_code, spots.without_dispatch);
    if (account.unattributed() != 0) {
      fmt::print("{} on these GPUs could not be attributed to any process.\n",
                 Counted(account.unattributed(), "further wave"));
    }
    annotator.PrintText(spots);
  }
  const uint64_t recorded = view.reader().record_count(ROCPROFD_KIND_PC_SAMPLE);
  const int status = SayCompleteness(session.completeness(), recorded);
  if (spots.samples != 0 || recorded == 0) return status;
  Say("none of the capture's samples passes the filters");
  return kExitIncomplete;
}

Outcome AnnotateThreadTraces(analysis::CaptureView& view, const AnnotateRequest& request,
                             const Globals& globals) {
  const v1::Session& session = view.reader().session();
  // The decoder is loaded first, since it may bring a comgr, and the disassembler must then use
  // that one.
  ASSIGN_OR_RETURN(const auto library, thread_trace::Decoder::Load());
  ASSIGN_OR_RETURN(const auto symbolizer, analysis::Symbolizer::Open(view));
  ASSIGN_OR_RETURN(const auto traced, FindTracedSpots(view, library, *symbolizer));
  const HotSpots& spots = traced.spots;
  Annotator annotator(request, session, CostKind::kThreadTrace, *symbolizer);
  if (globals.json) {
    annotator.PrintJson(spots, {{"streams", traced.streams},
                                {"waves", traced.waves},
                                {"hits", spots.hits},
                                {"outside_known_code", spots.outside_known_code},
                                {"problems", ListOf(traced.problems, ValidUtf8)}});
  } else {
    fmt::print("{} in {} executed {}, and {} more outside known code. Times are in cycles.\n",
               Counted(traced.waves, "traced wave"), Counted(traced.streams, "stream"),
               Counted(spots.hits, "instruction"), spots.outside_known_code);
    annotator.PrintText(spots);
  }
  for (const std::string& problem : traced.problems) Say("incomplete: " + problem);
  const int status = SayCompleteness(session.completeness(), view.reader().event_count());
  if (spots.hits != 0) return traced.problems.empty() ? status : kExitIncomplete;
  if (view.is_filtered()) {
    Say("no traced instruction passes the filters");
  } else if (traced.waves == 0 && traced.problems.empty()) {
    Say("no wave ran on the traced CU; choose another with --att-target-cu, or more engines with "
        "--att-shader-engine-mask");
  }
  return kExitIncomplete;
}

}  // namespace

Outcome RunAnnotate(const AnnotateRequest& request, const Globals& globals) {
  ASSIGN_OR_RETURN(const auto view, analysis::CaptureView::Open(request.path, request.filter));
  const bool has_traces = view->reader().record_count(ROCPROFD_KIND_SHADER_DATA) != 0;
  if (view->reader().session().has_pc_sampling()) return AnnotateSamples(*view, request, globals);
  if (has_traces) return AnnotateThreadTraces(*view, request, globals);
  return absl::FailedPreconditionError(
      request.path + " has no PC samples or thread trace; record it with --pc-sampling or --att");
}

}  // namespace rocprofd::cli
