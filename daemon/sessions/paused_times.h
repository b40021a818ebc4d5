// The times at which one process had paused its profiling, so that a session can leave out what it
// began then. A Recording owns it, on the event loop's thread.
#pragma once

#include <algorithm>
#include <vector>

#include "daemon/ingest/pause_reader.h"

namespace rocprofd::daemon {

class PausedTimes {
 public:
  // Takes pauses in order, and the last one again when it ends. Returns true if the pause is new.
  bool Add(const Pause& pause) {
    const bool is_new = pauses_.empty() || pauses_.back().id != pause.id;
    if (!is_new) pauses_.pop_back();
    // Work that stays open through so many pauses is kept, whenever it began.
    if (pauses_.size() == kMaxPauses)
      pauses_.erase(pauses_.begin(), pauses_.end() - kMaxPauses / 2);
    // The times are the agent's word, and the search needs them sorted.
    const uint64_t from_ns = std::max(pause.from_ns, pauses_.empty() ? 0 : pauses_.back().until_ns);
    pauses_.push_back({pause.id, from_ns, std::max(from_ns, pause.until_ns)});
    return is_new;
  }

  bool Covers(uint64_t ns) const {
    if (pauses_.empty()) [[likely]] {
      return false;
    }
    return NextFrom(ns) <= ns;
  }

  // When the first pause began that had not ended by `ns`, or kNever.
  uint64_t NextFrom(uint64_t ns) const {
    const auto next = std::ranges::upper_bound(pauses_, ns, {}, &Pause::until_ns);
    return next != pauses_.end() ? next->from_ns : kNever;
  }

  bool empty() const { return pauses_.empty(); }
  uint64_t bytes() const { return pauses_.capacity() * sizeof(Pause); }

 private:
  static constexpr ptrdiff_t kMaxPauses = 1 << 15;

  std::vector<Pause> pauses_;
};

}  // namespace rocprofd::daemon
