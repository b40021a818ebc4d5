// The time that a report accounts for, and what a capture knows of its two ends.
#pragma once

#include <vector>

#include "client/analysis/capture_view.h"

namespace rocprofd::analysis {

// The first tenth of a process's dispatches is taken for its start-up, with loading, tuning and a
// first collective that waits for the last rank to begin.
inline constexpr uint64_t kStartUpDivisor = 10;

struct SessionSpan {
  // From the session's start to its end, within the filter's range.
  TimeSpan time;
  // Whether nothing is absent before the first record, and after the last. A session that joins a
  // running program does not see the work that was launched before it.
  bool knows_beginning = true;
  bool knows_end = true;
  // Whether every process was seen from its start, with all its allocations.
  bool saw_start = true;
  // Whether the capture holds all that its programs did, so that its totals compare with another
  // run's.
  bool is_whole_run = true;
  // Whether a filter of the session's or of the reader's leaves out kernels, which then look idle.
  bool omits_kernels = false;
  bool has_pauses = false;
};

SessionSpan FindSessionSpan(const CaptureView& view);

// When programs had paused their profiling, so that their work went unrecorded.
class Pauses {
 public:
  void Add(const CaptureView& view, const Process& process);

  bool empty() const { return spans_.empty(); }
  // Returns the first pause that overlaps `time`, or null.
  const TimeSpan* FirstIn(TimeSpan time) const;

 private:
  std::vector<TimeSpan> spans_;  // Sorted and disjoint.
};

}  // namespace rocprofd::analysis
