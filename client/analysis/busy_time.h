#pragma once

#include <cstdint>
#include <vector>

#include "client/analysis/events.h"

namespace rocprofd::analysis {

// How long at least one kernel was running, between the first one's start and the last one's end.
class BusyTime {
 public:
  // Also keeps the busy time of each of about `bins` equal parts of `timeline`.
  explicit BusyTime(TimeSpan timeline = {}, size_t bins = 0);

  // Takes kernels in the order of their starts. Returns the idle time that this one ended.
  uint64_t Add(uint64_t start_ns, uint64_t end_ns) {
    if (kernels_++ == 0) span_ = {start_ns, start_ns};
    const uint64_t idle_ns = TimeSpan{span_.last_ns, start_ns}.length_ns();
    const TimeSpan fresh{std::max(start_ns, span_.last_ns), end_ns};
    busy_ns_ += fresh.length_ns();
    if (!bins_.empty()) AddToBins(fresh);
    span_.last_ns = std::max(span_.last_ns, end_ns);
    return idle_ns;
  }

  uint64_t kernels() const { return kernels_; }
  TimeSpan span() const { return span_; }
  uint64_t busy_ns() const { return busy_ns_; }
  uint64_t idle_ns() const { return span_.length_ns() - busy_ns_; }

  // The busy share of each bin, from 0 to 1.
  std::vector<double> Utilisation() const;

 private:
  void AddToBins(TimeSpan busy);

  uint64_t kernels_ = 0;
  TimeSpan span_;
  uint64_t busy_ns_ = 0;
  TimeSpan timeline_;
  uint64_t bin_ns_ = 1;
  std::vector<uint64_t> bins_;
};

}  // namespace rocprofd::analysis
