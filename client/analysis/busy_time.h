// Divides a session's time into busy, idle and unknown, for one GPU or for one process's part in
// it. GpuActivity fills it in, and the report then owns it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include "client/analysis/session_span.h"

namespace rocprofd::analysis {

class BusyTime {
 public:
  // A moment, and the busy time up to it.
  struct Mark {
    uint64_t ns;
    uint64_t busy_ns;
  };

  BusyTime() = default;
  // Also keeps the busy time of each of about `bins` equal parts of the session.
  BusyTime(const SessionSpan& session, Pauses pauses, size_t bins);

  // Takes kernels in the order of their starts. Returns the idle time that followed the one before.
  uint64_t Add(uint64_t start_ns, uint64_t end_ns) {
    if (kernels_++ == 0) working_ = {start_ns, start_ns};
    const uint64_t idle_ns = KnownIdle({working_.last_ns, start_ns}).length_ns();
    idle_ns_ += idle_ns;
    const TimeSpan fresh{std::max(start_ns, working_.last_ns), end_ns};
    busy_ns_ += fresh.length_ns();
    if (!bins_.empty()) AddToBins(fresh);
    working_.last_ns = std::max(working_.last_ns, end_ns);
    return idle_ns;
  }

  // From `ns` on, a queue has dispatches without times. They may run at any moment, so no time
  // counts as idle. Several queues may be in that state at once, and each leaves it at the start of
  // the kernel that was last given to Add().
  void BeginUntimedWork(uint64_t ns) {
    if (untimed_queues_++ == 0) untimed_since_ns_ = ns;
    first_untimed_ns_ = std::min(first_untimed_ns_, ns);
  }
  void EndUntimedWork() { --untimed_queues_; }
  bool has_untimed_work() const { return untimed_queues_ != 0; }
  // Whether the program paused its profiling between the last kernel and `until_ns`.
  bool was_paused(uint64_t until_ns) const {
    return !pauses_.empty() && pauses_.FirstIn({working_.last_ns, until_ns}) != nullptr;
  }
  // Says that unseen kernels may have run at any time, so that no time ever counts as idle. Call it
  // before Add().
  void SetBlind() {
    is_blind_ = true;
    ++untimed_queues_;
  }
  bool is_blind() const { return is_blind_; }

  // Exactly the kernels that started by `ns` must have been added.
  Mark MarkAt(uint64_t ns) const {
    return {ns, busy_ns_ - TimeSpan{ns, working_.last_ns}.length_ns()};
  }
  // Accounts for the two ends of the session. Work was in flight from `in_flight` to its end.
  void Finish(std::optional<Mark> in_flight);

  uint64_t kernels() const { return kernels_; }
  // From the first kernel's start to the last one's end.
  TimeSpan working() const { return working_; }
  // The session's span, or an empty one if nothing was launched.
  TimeSpan span() const { return span_; }
  TimeSpan idle_before() const { return idle_before_; }
  TimeSpan idle_after() const { return idle_after_; }
  uint64_t busy_ns() const { return busy_ns_ + in_flight_ns_; }
  // The part of the busy time in which only kernels ran that never ended.
  uint64_t in_flight_ns() const { return in_flight_ns_; }
  uint64_t idle_ns() const { return idle_ns_; }
  uint64_t unknown_ns() const { return span_.length_ns() - busy_ns() - idle_ns_; }
  bool busy_is_lower_bound() const { return is_blind_ || unknown_ns() != 0; }

  // The busy share of each bin, from 0 to 1.
  std::vector<double> Utilisation() const;

 private:
  // Returns the part of a time without kernels that precedes any untimed work or pause.
  TimeSpan KnownIdle(TimeSpan gap) const {
    if (has_untimed_work()) gap.last_ns = std::min(gap.last_ns, untimed_since_ns_);
    return Unpaused(gap);
  }
  TimeSpan Unpaused(TimeSpan gap) const {
    if (const TimeSpan* pause = pauses_.empty() ? nullptr : pauses_.FirstIn(gap))
      gap.last_ns = pause->first_ns;
    return gap;
  }
  void AddToBins(TimeSpan busy);

  SessionSpan session_;
  Pauses pauses_;
  uint64_t kernels_ = 0;
  TimeSpan working_, span_, idle_before_, idle_after_;
  uint64_t busy_ns_ = 0;
  uint64_t in_flight_ns_ = 0;
  uint64_t idle_ns_ = 0;
  uint64_t untimed_queues_ = 0;
  uint64_t untimed_since_ns_ = 0;
  uint64_t first_untimed_ns_ = UINT64_MAX;
  bool is_blind_ = false;
  uint64_t bin_ns_ = 1;
  std::vector<uint64_t> bins_;
};

}  // namespace rocprofd::analysis
