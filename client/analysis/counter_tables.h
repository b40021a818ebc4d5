// Hardware counts in words, for the terminal and for the HTML page.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/analysis/counter_diff.h"
#include "client/analysis/report.h"
#include "client/analysis/section.h"

namespace rocprofd::analysis {

// Leaves out the sections that would be empty.
std::vector<Section> DescribeCounters(const Report& report, const TableLimits& limits);
// The last column has the kernels' whole names, which the caller shortens with FitNames().
Section DescribeCountsChanges(const std::vector<CountsChange>& changes);

// Tables and charts show the series that the user asked for, and the roofline's chief ones.
bool IsShown(const CounterSeries& series);

// Calls FormatFigure(), or gives a dash for a measure without a value.
std::string FormatMeasure(const Measure& measure, std::string_view unit);
// Adds the unit of a rate if the series is one.
std::string FormatValueOf(const CounterSeries& series, double value);

}  // namespace rocprofd::analysis
