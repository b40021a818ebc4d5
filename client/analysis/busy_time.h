#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "client/analysis/events.h"

namespace rocprofd::analysis {

// How long at least one kernel was running, between the first one's start and the last one's end.
// The rest of that time is idle, or else unknown.
class BusyTime {
 public:
  // Also keeps the busy time of each of about `bins` equal parts of `timeline`.
  explicit BusyTime(TimeSpan timeline = {}, size_t bins = 0);

  // Takes kernels in the order of their starts. Returns the idle time since the one before.
  uint64_t Add(uint64_t start_ns, uint64_t end_ns) {
    if (kernels_++ == 0) span_ = {start_ns, start_ns};
    const uint64_t known_until_ns = in_doubt() ? std::min(start_ns, doubt_since_ns_) : start_ns;
    const uint64_t idle_ns = TimeSpan{span_.last_ns, known_until_ns}.length_ns();
    idle_ns_ += idle_ns;
    const TimeSpan fresh{std::max(start_ns, span_.last_ns), end_ns};
    busy_ns_ += fresh.length_ns();
    if (!bins_.empty()) AddToBins(fresh);
    span_.last_ns = std::max(span_.last_ns, end_ns);
    return idle_ns;
  }

  // From then on, a kernel may run that Add() is not told of, so no time counts as idle. Doubts may
  // overlap. Each ends with the start of the kernel that was added last.
  void BeginDoubt(uint64_t ns) {
    if (doubts_++ == 0) doubt_since_ns_ = ns;
  }
  void EndDoubt() { --doubts_; }
  bool in_doubt() const { return doubts_ != 0; }
  // The same for all time. Call it first.
  void SetBlind() {
    is_blind_ = true;
    BeginDoubt(0);
  }
  bool is_blind() const { return is_blind_; }

  uint64_t kernels() const { return kernels_; }
  TimeSpan span() const { return span_; }
  uint64_t busy_ns() const { return busy_ns_; }
  uint64_t idle_ns() const { return idle_ns_; }
  uint64_t unknown_ns() const { return span_.length_ns() - busy_ns_ - idle_ns_; }
  bool busy_is_lower_bound() const { return is_blind_ || unknown_ns() != 0; }

  // The busy share of each bin, from 0 to 1.
  std::vector<double> Utilisation() const;

 private:
  void AddToBins(TimeSpan busy);

  uint64_t kernels_ = 0;
  TimeSpan span_;
  uint64_t busy_ns_ = 0;
  uint64_t idle_ns_ = 0;
  uint64_t doubts_ = 0;
  uint64_t doubt_since_ns_ = 0;
  bool is_blind_ = false;
  TimeSpan timeline_;
  uint64_t bin_ns_ = 1;
  std::vector<uint64_t> bins_;
};

}  // namespace rocprofd::analysis
