// The report's tables of scratch memory and of the driver's events.

#include <fmt/core.h>

#include "base/units.h"
#include "client/analysis/report_tables.h"

namespace rocprofd::analysis {

Section ReportTables::ScratchMemory() const {
  Section section{"Scratch memory", {">CALLS", ">TOTAL", ">LARGEST", "OPERATION", "KERNEL"}};
  for (const ScratchTotal& total : Shown(report_.stalls.scratch, section)) {
    section.rows.push_back({std::to_string(total.count), FormatDuration(total.ns),
                            SizeOrDash(total.largest_bytes),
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
    const std::string event = Spaced(DriverOperationName(total.operation));
    const std::string cause = DescribeDriverCause(total);
    section.rows.push_back({std::to_string(total.count), duration(total.ns),
                            duration(total.longest_ns), SizeOrDash(total.bytes), SubjectOf(total),
                            event, cause.empty() ? "-" : cause});
  }
  return section;
}

}  // namespace rocprofd::analysis
