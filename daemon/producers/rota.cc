#include "daemon/producers/rota.h"

#include <algorithm>

namespace rocprofd::daemon {

uint64_t Rota::Poll() {
  share_.Refill();
  if (share_.in_debt()) return 0;
  if (std::ranges::all_of(producers_, &Producer::idle)) return kNever;
  if (left_in_pass_ == 0) {
    left_in_pass_ = producers_.size();
    wait_after_pass_ns_ = kNever;
  }
  const LoopShare::Turn turn(share_, LoopShare::Turn::Kind::kSlice);
  for (; left_in_pass_ > 0; --left_in_pass_) {
    if (Producer& next = *producers_.front(); !next.idle()) {
      if (turn.IsOver()) return 0;
      wait_after_pass_ns_ = std::min(wait_after_pass_ns_, next.Poll(turn));
    }
    producers_.splice(producers_.end(), producers_, producers_.begin());
  }
  // One may have joined, or been asked for something, since its place in a long pass.
  return std::ranges::any_of(producers_, &Producer::is_awaited) ? 0 : wait_after_pass_ns_;
}

}  // namespace rocprofd::daemon
