// Writes a capture's hardware counts in the formats that have a place for them.
#pragma once

#include <absl/functional/function_ref.h>

#include <string>

#include "client/analysis/report.h"
#include "client/export/html_page.h"

namespace rocprofd::exporters {

// Adds PID_counter_collection.csv and PID_counter_stats.csv for each process that was counted, and
// gpu_counters.csv for whole GPUs.
absl::Status WriteCounterCsv(analysis::CaptureView& view, const std::string& directory);

// The points of the timeline's tracks, each of which is known by its GPU and its name. A dispatch's
// value lasts as long as its kernel, and a whole GPU's totals are for a second.
using VisitTrackPoint = absl::FunctionRef<void(
    const v1::Gpu& gpu, const std::string& name_untrusted, uint64_t ns, double value)>;
absl::Status ForEachCounterPoint(analysis::CaptureView& view, VisitTrackPoint visit,
                                 absl::FunctionRef<absl::Status()> commit);

// The roofline, the tables, and whole GPUs over time. `ticks` are of the counters' time.
void AddCounters(const analysis::Report& report, const std::vector<std::string>& ticks,
                 HtmlPage& page);

}  // namespace rocprofd::exporters
