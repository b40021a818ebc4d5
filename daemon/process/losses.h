// What a process's records lack, and when, so that a snapshot or an answer reports the losses of
// its own time and no others. Where the time is coarse, it reports a loss rather than hide it. Its
// Process owns it, on the event loop's thread.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "daemon/runtime/clock.h"
#include "rocprofd/v1/state.pb.h"

namespace rocprofd::daemon {

// A span of time that includes both its ends.
struct Interval {
  static Interval Of(const v1::StoredInterval& stored) {
    return {stored.from_ns(), stored.until_ns()};
  }
  void Store(v1::StoredInterval& stored) const {
    stored.set_from_ns(from_ns);
    stored.set_until_ns(until_ns);
  }
  bool Overlaps(const Interval& other) const {
    return from_ns <= other.until_ns && other.from_ns <= until_ns;
  }

  uint64_t from_ns = 0;
  uint64_t until_ns = kNever;
};

class Losses {
 public:
  struct Summary {
    std::map<unsigned, uint64_t> drops;  // By kind.
    std::vector<v1::Gap> gaps;
  };

  Losses() = default;
  explicit Losses(const v1::StoredLosses& stored);
  v1::StoredLosses Store() const;

  void AddDrops(unsigned kind, uint64_t count, Interval time);
  // A gap that was noticed before is taken to have lasted in between.
  void AddGap(v1::Gap gap, Interval time);
  // Begins a gap that lasts until it is closed, if ever.
  void OpenGap(v1::Gap gap, uint64_t from_ns);
  void CloseGap(v1::Gap gap, uint64_t until_ns);
  void RemoveGap(v1::Gap gap) { gaps_.erase(gap); }

  Summary During(Interval time) const;

 private:
  struct Burst {
    Interval time;
    uint64_t count;
  };

  // Each list of drops or of gaps has the oldest first.
  std::map<unsigned, std::deque<Burst>> drops_;  // By kind.
  std::map<v1::Gap, std::vector<Interval>> gaps_;
};

}  // namespace rocprofd::daemon
