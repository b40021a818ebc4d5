// The report's tables of scratch memory and of the driver's events.
#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "client/analysis/report_tables.h"

namespace rocprofd::analysis {

Section ReportTables::ScratchMemory() const {
  Section section{"Scratch memory", {">CALLS", ">TOTAL", ">LARGEST", "OPERATION", "KERNEL"}};
  for (const ScratchTotal& total : Shown(report_.stalls.scratch, section)) {
    section.rows.push_back({std::to_string(total.count), FormatDuration(total.ns),
                            total.largest_bytes == 0 ? "-" : FormatSize(total.largest_bytes),
                            fmt::format("{}{}", ScratchOperationName(total.operation),
                                        total.is_for_one_dispatch ? ", for one dispatch" : ""),
                            total.kernel.empty() ? "-" : total.kernel});
  }
  Fit(section);
  return section;
}

Section ReportTables::DriverEvents() const {
  Section section{"Driver events",
                  {">COUNT", ">TOTAL", ">LONGEST", ">BYTES", "OF", "EVENT", "BECAUSE"}};
  auto duration = [](uint64_t ns) { return ns == 0 ? "-" : FormatDuration(ns); };
  for (const DriverTotal& total : Shown(report_.stalls.driver, section)) {
    std::string event(DriverOperationName(total.operation));
    std::ranges::replace(event, '_', ' ');
    const std::string cause = DescribeDriverCause(total);
    section.rows.push_back(
        {std::to_string(total.count), duration(total.ns), duration(total.longest_ns),
         total.bytes == 0 ? "-" : FormatSize(total.bytes),
         total.gpu ? fmt::format("GPU {}", total.gpu->index()) : total.process->Title(), event,
         cause.empty() ? "-" : cause});
  }
  return section;
}

}  // namespace rocprofd::analysis
