// A report in words, for the terminal and for the HTML page. Whoever prints it owns a ReportTables,
// on its own thread.
#pragma once

#include <span>
#include <string>
#include <utility>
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
  size_t rows = 0;     // 0 for all.
  size_t columns = 0;  // Of a terminal, whose rest names then take. Otherwise 0.
  size_t name_width = kUsualNameWidth;
};

// Replaces the names in one column, by default the last, with labels that fit.
void FitNames(const Labels& labels, const TableLimits& limits, Section& section,
              size_t column = SIZE_MAX);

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
  Section StepTimes() const;
  Section TypicalStep() const;
  Section TypicalKernels() const;
  Section Outliers() const { return StepList("Slowest steps", &Steps::outliers, true); }
  Section EachStep() const { return StepList("Each step", &Steps::listed, false); }
  Section Families() const;
  Section Kernels() const;
  Section Shapes() const;
  Section Streams() const;
  Section CollectiveTimes() const;
  Section Idle() const;
  Section Gaps() const;
  Section Ranges() const;
  Section Marks() const;
  Section Copies() const;
  Section Memory() const;
  Section Allocations() const;
  Section ScratchMemory() const;
  Section DriverEvents() const;
  Section HipCalls() const { return Calls("HIP calls", report_.hip_calls); }
  Section HsaCalls() const { return Calls("HSA calls", report_.hsa_calls); }
  Section RcclCalls() const { return Calls("RCCL calls", report_.rccl_calls); }
  Section UnfinishedWork() const;

 private:
  Section Durations(std::string title, const std::vector<Total>& totals) const;
  Section Calls(std::string title, const std::vector<Total>& totals) const;
  Section StepList(std::string title, std::vector<Step> Steps::*list, bool slowest_first) const;
  std::string DescribeSource(const Steps& steps) const;
  static std::string StepName(const Step& step);

  // Returns the items that get a row, and notes how many do not.
  template <typename Item>
  std::span<const Item> Shown(const std::vector<Item>& items, Section& section,
                              size_t most = SIZE_MAX) const {
    const size_t count = std::min(limits_.rows, most);
    if (count == 0 || items.size() <= count) return items;
    section.notes.push_back("... and " + std::to_string(items.size() - count) + " more.");
    return std::span(items).first(count);
  }
  void Fit(const Labels& labels, Section& section) const { FitNames(labels, limits_, section); }
  // For names that no other table has.
  void Fit(Section& section) const;
  std::string Offset(uint64_t ns) const;

  CaptureView& view_;
  const Report& report_;
  const TableLimits limits_;
};

// Who was expected, who was seen and what is missing.
Section DescribeCompleteness(const CaptureView& view, const Report& report);

std::string DescribeCause(const IdleShare& share);
// In words, with their times. Those that are too small to explain anything are summed in the last.
std::vector<std::pair<std::string, uint64_t>> MainCauses(const std::vector<IdleShare>& idle);

std::string FormatPercent(double share);

}  // namespace rocprofd::analysis
