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
  // Whether the pass has every counter of its group, and counted nothing but its own work.
  bool IsWhole() const { return head.record.status == ROCPROFD_COUNT_WHOLE && has_all; }
  // Returns "whole", "cut_short", "not_alone" or "partial", which are part of the output formats.
  std::string_view StatusName() const;

  // Returns the kernel's time if that is known, and otherwise the time that was counted, which is
  // longer.
  TimeSpan Span() const;

  // Visits the values that an export shows: each requested name for which this pass has all inputs,
  // and this pass's inputs of the metrics that mix passes. As in rocprofv3, a metric that divides
  // by zero is 0.
  void ForEachValue(absl::FunctionRef<void(uint32_t definition, double value)> visit) const;

  const counters::Evaluator* evaluator = nullptr;
  rocprofd_counts_t head{};  // The record of its first counter, without the data.
  const rocprofd_dispatch_t* dispatch = nullptr;  // Null if the capture lacks the dispatch.
  // The values by definition. A counter that the pass lacks has none.
  std::vector<std::vector<double>> values;
  bool has_all = false;
};

class CountReader {
 public:
  using Visit = absl::FunctionRef<absl::Status(const CountedPass&)>;

  static absl::StatusOr<CountReader> Open(CaptureView& view);

  // Both visit the passes of one GPU in the order of time.
  absl::Status ForEachDispatch(const Process& process, Visit visit);
  absl::Status ForEachInterval(Visit visit);

  // How many of the passes that were read fit no plan of the capture's, and so were not visited.
  uint64_t unplanned() const { return unplanned_; }

 private:
  class Assembler;

  explicit CountReader(CaptureView& view) : view_(&view) {}

  CaptureView* view_;
  // A deque keeps the evaluators in place when the reader is moved.
  std::deque<counters::Evaluator> evaluators_;
  uint64_t unplanned_ = 0;
};

}  // namespace rocprofd::analysis
