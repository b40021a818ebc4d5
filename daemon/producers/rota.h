#pragma once

#include <cstdint>
#include <list>

#include "daemon/producers/loop_share.h"
#include "daemon/producers/producer.h"

namespace rocprofd::daemon {

// One tenant's producers, which take turns in that tenant's share of the loop. So more processes
// buy no more time.
class Rota {
 public:
  LoopShare& share() { return share_; }

  void Add(Producer& producer) { producers_.push_back(&producer); }
  void Remove(Producer& producer) { producers_.remove(&producer); }
  // A debt outlives the producers that made it.
  bool can_be_forgotten() const { return producers_.empty() && !share_.in_debt(); }

  // Spends one slice. Returns how soon more is due, as Producer::Poll().
  uint64_t Poll();

 private:
  LoopShare share_;
  std::list<Producer*> producers_;  // The next first.
  // Of a pass over all of them, which may take several slices.
  size_t left_in_pass_ = 0;
  uint64_t wait_after_pass_ns_ = 0;
};

}  // namespace rocprofd::daemon
