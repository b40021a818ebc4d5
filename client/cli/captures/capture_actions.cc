#include "client/cli/captures/capture_actions.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "base/text.h"
#include "client/cli/captures/diff_json.h"
#include "client/cli/captures/diff_text.h"
#include "client/cli/captures/export_output.h"
#include "client/cli/captures/report_json.h"
#include "client/cli/captures/report_text.h"
#include "client/cli/json.h"
#include "client/cli/output.h"
#include "client/export/formats.h"

namespace rocprofd::cli {
namespace {

using analysis::CaptureView;
using exporters::Format;

// Call it after the view has been read, since only then is it known whether any event passed the
// filters.
int SayWhatIsMissing(const CaptureView& view) {
  const uint64_t events = view.reader().event_count();
  const int status = SayCompleteness(view.reader().session().completeness(), events);
  if (events == 0 || view.found_events()) return status;
  Say(view.is_filtered()
          ? "none of the capture's records passes the filters; times count from its first event"
          : "this format has no place for the capture's kinds of record; `rocprofctl export -f "
            "html` shows them all");
  return kExitIncomplete;
}

void PrintExportJson(const CaptureView& view, const std::string& format,
                     const std::string& output) {
  const Json json = {{"format", format},
                     {"output", ValidUtf8(output)},
                     {"completeness", JsonOf(view.reader().session().completeness())}};
  fmt::print("{}", Dump(json));
}

}  // namespace

Outcome RunReport(const ReportRequest& request, const Globals& globals) {
  ASSIGN_OR_RETURN(const auto view, CaptureView::Open(request.path, request.filter));
  auto is_by = [&](std::string_view word) { return std::ranges::count(request.by, word) != 0; };
  const analysis::ReportOptions options{.ranks = is_by("rank"),
                                        .steps = is_by("step") || !request.step_at.empty(),
                                        .shapes = is_by("shape"),
                                        .streams = is_by("stream"),
                                        .step_at = request.step_at};
  ASSIGN_OR_RETURN(const analysis::Report report, analysis::MakeReport(*view, options));
  ASSIGN_OR_RETURN(const auto thread_traces, thread_trace::InspectCapture(*view));
  if (globals.json) {
    PrintReportJson(*view, report, thread_traces);
  } else {
    PrintReportText(*view, report, thread_traces, request.top);
  }
  return SayWhatIsMissing(*view);
}

Outcome RunDiff(const DiffRequest& request, const Globals& globals) {
  ASSIGN_OR_RETURN(const auto before, CaptureView::Open(request.before_path, request.filter));
  ASSIGN_OR_RETURN(const auto after, CaptureView::Open(request.after_path, request.filter));
  ASSIGN_OR_RETURN(const analysis::Report before_report, analysis::MakeReport(*before));
  ASSIGN_OR_RETURN(const analysis::Report after_report, analysis::MakeReport(*after));
  const analysis::Diff diff = analysis::Compare(before_report, after_report);
  const double threshold = request.threshold_percent.value_or(HUGE_VAL) / 100;
  const size_t parts = diff.CountExceeding(threshold);
  // The total counts only where no kernel or gap accounts for it.
  const size_t regressions = std::max<size_t>(parts, diff.total.Exceeds(threshold));
  if (globals.json) {
    PrintDiffJson(*before, *after, diff, regressions);
  } else {
    PrintDiffText(before_report, after_report, diff);
  }

  int status = kExitDone;
  for (const auto& [path, view] :
       {std::pair(request.before_path, before.get()), {request.after_path, after.get()}}) {
    if (SayWhatIsMissing(*view) == kExitDone) continue;
    Say("that concerns " + path);
    status = kExitIncomplete;
  }
  if (diff.kernels.empty()) {
    Say("the captures have no kernel in common, so nothing was compared");
    return kExitIncomplete;
  }
  if (regressions == 0) return status;
  Say(fmt::format(
      "{} grew by more than the threshold of {}%",
      parts == 0 ? "the time of all kernels" : Counted(parts, "kernel or gap", "kernels or gaps"),
      request.threshold_percent.value_or(0)));
  return kExitFailed;
}

std::vector<std::string> ExportFormats() {
  std::vector<std::string> names;
  for (const Format& format : exporters::AllFormats()) names.emplace_back(format.name);
  return names;
}

Outcome RunExport(const ExportRequest& request, const Globals& globals) {
  const std::span<const Format> formats = exporters::AllFormats();
  const auto format = std::ranges::find(formats, request.format, &Format::name);
  if (format == formats.end()) {
    return absl::InvalidArgumentError("there is no format named " + request.format);
  }
  if (std::error_code absent; std::filesystem::equivalent(request.path, request.output, absent)) {
    return absl::InvalidArgumentError(request.output + " is the capture itself; choose another -o");
  }
  Format chosen = *format;
  if (request.by_queue) chosen.write_file = format->write_file_by_queue;
  if (request.by_queue && chosen.write_file == nullptr) {
    return absl::InvalidArgumentError("--group-by-queue is for -f pftrace");
  }
  ASSIGN_OR_RETURN(const auto view, CaptureView::Open(request.path, request.filter));
  ASSIGN_OR_RETURN(const Exported written, WriteExport(*view, chosen, request.output));
  if (globals.json) PrintExportJson(*view, request.format, written.name);
  const int status = SayWhatIsMissing(*view);
  return written.is_complete ? status : kExitIncomplete;
}

}  // namespace rocprofd::cli
