// The time of each step or token of each process, and what a typical one is made of.
#pragma once

#include <string>
#include <vector>

#include "client/analysis/idle_causes.h"
#include "client/analysis/step_rule.h"
#include "client/analysis/totals.h"

namespace rocprofd::analysis {

// A step has the kernels that were launched in it, whenever they ran. Its time is the device's,
// from the end of the previous step's last kernel to the end of its own, so the times add up.
struct Step {
  // Orders dispatches: the time of submission, and the id.
  using Place = std::pair<uint64_t, uint64_t>;

  uint64_t number = 0;  // From 1.
  std::string marker;   // The beginning of its text, if it has one.
  TimeSpan span;
  uint64_t kernels = 0;
  uint64_t busy_ns = 0;
  bool has_unknown_time = false;  // A kernel is absent or has no times.
  Place first_launch{UINT64_MAX, UINT64_MAX};
  Place last_launch;

  uint64_t length_ns() const { return span.length_ns(); }
};

struct Steps {
  // At most about this many steps are listed over all processes. The statistics cover every step.
  static constexpr size_t kMaxListed = 50'000;
  static constexpr size_t kMaxOutliers = 10;

  const Process* process;
  StepSource source;
  std::string source_name;  // As in StepRule.
  Distribution durations;
  std::vector<Step> listed;  // The first ones.

  // Outliers last longer than this. The slowest are listed, the longest first.
  uint64_t outlier_limit_ns = 0;
  uint64_t outlier_count = 0;
  std::vector<Step> outliers;

  // The step of median length. `typical_idle` is empty if its idle time is unknown.
  Step typical;
  std::vector<Total> typical_kernels;
  std::vector<IdleShare> typical_idle;
};

// Returns the Steps of each process that has any. Unless `step_at` is empty, it is a regular
// expression for the markers or kernels that begin steps.
absl::StatusOr<std::vector<Steps>> FindSteps(CaptureView& view, const CodeLoads& loads,
                                             const std::string& step_at);

}  // namespace rocprofd::analysis
