// Knows how long one queue has stood still, from a look at its indices about once a second. A
// launch does nothing for it. Queues owns it, and uses it under its lock.
#pragma once

#include <hsa/hsa.h>

#include <cstdint>

#include "rocprofd/abi/watch.h"

namespace rocprofd::agent {

class QueueWatch {
 public:
  // `queue` is the one that the GPU reads.
  void Look(const hsa_queue_t& queue);
  // Looks, and reads the ring too. Without `thoroughly`, the packets' signals are read only if the
  // queue has work that stands still.
  bool View(const hsa_queue_t& queue, bool thoroughly, abi::QueueView& view);

 private:
  void Note(uint64_t read_index, uint64_t write_index);

  uint64_t read_index_ = 0;
  bool has_work_ = false;
  uint64_t looked_ns_ = abi::BoottimeNs();
  // The first look that found it where it is, and the last that did not.
  uint64_t still_since_ns_ = looked_ns_;
  uint64_t elsewhere_ns_ = looked_ns_;
};

}  // namespace rocprofd::agent
