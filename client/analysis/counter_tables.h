// Hardware counts in words, for the terminal and for the HTML page.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "client/analysis/counter_diff.h"
#include "client/analysis/report_tables.h"

namespace rocprofd::analysis {

// Each is empty if there is nothing to say.
std::vector<Section> DescribeCounters(const Report& report, const TableLimits& limits);
// Its last column has whole names.
Section DescribeCountsChanges(const std::vector<CountsChange>& changes);

// What bounds the kernels that took longest.
std::vector<Finding> FindKernelBounds(const Report& report);

// The series that a table or a chart shows: those asked for, and the roofline's chief ones.
bool IsShown(const CounterSeries& series);

// A share for "%", a count for "", and otherwise in powers of 1000, as peaks are: "4.10 TB/s".
std::string FormatFigure(double value, std::string_view unit);
// With the unit of a rate, if it is one.
std::string FormatValueOf(const CounterSeries& series, double value);

}  // namespace rocprofd::analysis
