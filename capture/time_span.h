// Spans of time on a capture's clock, and when an event began.
#pragma once

#include <algorithm>
#include <cstdint>

#include "capture/schema.h"

namespace rocprofd::capture {

// A span includes both its ends. It starts out empty.
struct TimeSpan {
  uint64_t first_ns = UINT64_MAX;
  uint64_t last_ns = 0;

  void Include(uint64_t ns) {
    first_ns = std::min(first_ns, ns);
    last_ns = std::max(last_ns, ns);
  }
  bool Touches(const TimeSpan& other) const {
    return first_ns <= other.last_ns && other.first_ns <= last_ns;
  }
  // The result has no length if the two spans do not overlap.
  TimeSpan Overlap(const TimeSpan& other) const {
    return {std::max(first_ns, other.first_ns), std::min(last_ns, other.last_ns)};
  }
  uint64_t length_ns() const { return last_ns > first_ns ? last_ns - first_ns : 0; }
};

// When the host began an event. Work begins at its submission, unless the device's clock says that
// it started earlier still.
inline uint64_t BeganAt(const rocprofd_record_t& record) {
  const uint64_t submit_ns = IsWork(record.kind) ? abi::As<rocprofd_work_t>(record).submit_ns : 0;
  return submit_ns != 0 ? std::min(submit_ns, record.start_ns) : record.start_ns;
}

}  // namespace rocprofd::capture
