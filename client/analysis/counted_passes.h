// Reads a capture's hardware counts, a pass at a time. Whoever reads them owns a CountReader, on
// the thread of its view.
#pragma once

#include <absl/functional/function_ref.h>

#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "client/analysis/capture_view.h"
#include "counters/evaluator.h"

namespace rocprofd::analysis {

// What one group of counters counted, around one dispatch or over one interval of a GPU.
struct CountedPass {
  // Whether it has all of its group, and nothing but its own work.
  bool IsWhole() const { return head.record.status == ROCPROFD_COUNT_WHOLE && has_all; }
  // "whole", "cut_short", "not_alone" or "partial". These names are part of the output formats.
  std::string_view StatusName() const;

  // The kernel's time if that is known, and otherwise the time that was counted, which is longer.
  TimeSpan Span() const;

  // Gives what an export has of it: each name that was asked for and that this pass has all of,
  // and the raw counters that it adds to metrics that mix passes. As in rocprofv3, a metric that
  // divides by zero is 0.
  void ForEachValue(absl::FunctionRef<void(uint32_t definition, double value)> visit) const;

  const counters::Evaluator* evaluator = nullptr;
  rocprofd_counts_t head{};                       // Of its first counter, without the data.
  const rocprofd_dispatch_t* dispatch = nullptr;  // If the capture has it.
  std::vector<std::vector<double>> values;        // By definition; empty for those that it lacks.
  bool has_all = false;
};

class CountReader {
 public:
  using Visit = absl::FunctionRef<absl::Status(const CountedPass&)>;

  static absl::StatusOr<CountReader> Open(CaptureView& view);

  // Those of one GPU come in the order of time.
  absl::Status ForEachDispatch(const Process& process, Visit visit);
  absl::Status ForEachInterval(Visit visit);

  // How many of the passes that were read fit no plan of the capture's, and so were not visited.
  uint64_t unplanned() const { return unplanned_; }

 private:
  class Assembler;

  explicit CountReader(CaptureView& view) : view_(&view) {}

  CaptureView* view_;
  std::deque<counters::Evaluator> evaluators_;  // They stay in place when this is moved.
  uint64_t unplanned_ = 0;
};

}  // namespace rocprofd::analysis
