#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "rocprofd/v1/session.pb.h"

namespace rocprofd::daemon {

// What a process's history lacks, and when, so that a snapshot owns up to the losses of its own
// time and to no others. Where the time is coarse, it errs towards owning up.
class Losses {
 public:
  struct Summary {
    std::map<unsigned, uint64_t> drops;  // By kind.
    std::vector<v1::Gap> gaps;
  };

  // For a gap that does not pass.
  static constexpr uint64_t kForEver = ~uint64_t{0};

  void AddDrops(unsigned kind, uint64_t count, uint64_t now_ns);
  void AddGap(v1::Gap gap, uint64_t until_ns) { gaps_[gap] = until_ns; }

  Summary Since(uint64_t from_ns) const;

 private:
  struct Burst {
    uint64_t last_ns;
    uint64_t count;
  };

  std::map<unsigned, std::deque<Burst>> drops_;  // By kind, oldest first.
  std::map<v1::Gap, uint64_t> gaps_;
};

}  // namespace rocprofd::daemon
