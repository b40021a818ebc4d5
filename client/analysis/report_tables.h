// A report in words, for the terminal and for the HTML page. Whoever prints it owns a ReportTables,
// on its own thread.
#pragma once

#include <span>
#include <string>
#include <utility>
#include <vector>

#include "client/analysis/report.h"
#include "client/analysis/section.h"

namespace rocprofd::analysis {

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

  // The sections with which both the terminal and the page end, in order. A new table belongs here
  // unless the two show it differently.
  std::vector<Section> CommonSections() const;

 private:
  Section Gaps() const;
  Section Ranges() const;
  Section Marks() const;
  Section Copies() const;
  Section Memory() const;
  Section Allocations() const;
  Section ScratchMemory() const;
  Section DriverEvents() const;
  Section UnfinishedWork() const;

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
    section.notes.push_back(AndMore(items.size() - count));
    return std::span(items).first(count);
  }
  void Fit(const Labels& labels, Section& section) const { FitNames(labels, limits_, section); }
  // Shortens names that no other table has, and that the report's labels therefore lack.
  void Fit(Section& section) const;
  std::string Offset(uint64_t ns) const;

  CaptureView& view_;
  const Report& report_;
  const TableLimits limits_;
};

// Says which processes were expected, which were seen, and what is missing.
Section DescribeCompleteness(const CaptureView& view, const Report& report);
// Returns a few words for a v1::Gap, or "unknown" for one that is newer than this build.
std::string_view DescribeGap(int gap);

std::string DescribeCause(const IdleShare& share);
// Returns the causes in words, with their times. The last entry sums those that are too small to
// explain anything.
std::vector<std::pair<std::string, uint64_t>> MainCauses(const std::vector<IdleShare>& idle);

}  // namespace rocprofd::analysis
