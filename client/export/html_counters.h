// The part of the HTML report that shows hardware counts.
#pragma once

#include <string>
#include <vector>

#include "client/analysis/report.h"
#include "client/export/html_page.h"

namespace rocprofd::exporters {

// Adds the roofline, whole GPUs over time, and the tables. `ticks` label CounterReport::time.
void AddCounters(const analysis::Report& report, const std::vector<std::string>& ticks,
                 HtmlPage& page);

}  // namespace rocprofd::exporters
