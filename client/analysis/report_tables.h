// A report in words, for the terminal and for the HTML page.
#pragma once

#include <string>
#include <vector>

#include "client/analysis/report.h"

namespace rocprofd::analysis {

// Cells and notes may hold any bytes.
struct Section {
  std::string title;
  // One that starts with '>' is over a column of numbers.
  std::vector<std::string> headings;
  std::vector<std::vector<std::string>> rows;
  std::vector<std::string> notes;

  bool empty() const { return rows.empty() && notes.empty(); }
};

struct TableLimits {
  size_t rows = 0;  // 0 for all.
  size_t name_width = 72;
};

// A section is empty if there is nothing to say.
class ReportTables {
 public:
  ReportTables(CaptureView& view, const Report& report, TableLimits limits)
      : view_(view), report_(report), limits_(limits) {}

  // "2.50 s of 8 processes on node7".
  std::string Summary() const;

  Section Nodes() const;
  Section Gpus() const;
  Section Ranks() const;
  Section Kernels() const;
  Section Gaps() const;
  Section Ranges() const;
  Section Marks() const;
  Section Copies() const;
  Section Allocations() const;
  Section HipCalls() const { return Durations("HIP calls", report_.hip_calls); }
  Section HsaCalls() const { return Durations("HSA calls", report_.hsa_calls); }
  Section UnfinishedWork() const;

 private:
  Section Durations(std::string title, const std::vector<Total>& totals) const;
  // Returns the items that get a row, and notes how many do not.
  template <typename Item>
  std::span<const Item> Shown(const std::vector<Item>& items, Section& section) const;
  std::string Name(std::string_view name) const { return ShortName(name, limits_.name_width); }
  std::string Offset(uint64_t ns) const;

  CaptureView& view_;
  const Report& report_;
  const TableLimits limits_;
};

// Who was expected, who was seen and what is missing.
Section DescribeCompleteness(const CaptureView& view, const Report& report);

std::string FormatPercent(double share);

}  // namespace rocprofd::analysis
