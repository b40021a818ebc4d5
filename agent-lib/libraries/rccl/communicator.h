// One rank's part in one RCCL communicator: its sequence numbers, and the calls that may not have
// ended. Communicators owns it, and any thread uses it under that lock.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <utility>

#include "rocprofd/abi/collectives.h"

namespace rocprofd::agent {

// The last read index that is known of each queue, by gpu_id and queue id.
using ReadIndices = std::map<std::pair<uint32_t, uint32_t>, uint64_t>;

class Communicator {
 public:
  // Gives the call the next sequence number of its sort.
  void Number(abi::CollectiveCall& call);
  // Takes the number back from a call that failed or was captured into a graph. Several calls must
  // be given latest first.
  void Unnumber(abi::CollectiveCall& call);
  // Remembers a call that has been launched, or needs no kernel.
  void Remember(const abi::CollectiveCall& call, const ReadIndices& read_indices);

  // `unlaunched` are its calls that have been numbered and not yet remembered.
  abi::CommunicatorState Describe(std::span<const abi::CollectiveCall> unlaunched,
                                  const ReadIndices& read_indices) const;

  uint64_t id = 0;
  uint32_t rank = 0;
  uint32_t ranks = 0;
  uint64_t created_ns = 0;
  uint64_t used_ns = 0;
  uint64_t splits = 0;
  bool is_being_created = true;
  bool is_closed = false;
  bool blocks = true;  // Otherwise a thread of RCCL's launches its kernels.

  // What its kernels have for a first argument, which is its state on the GPU. 0 until one has run.
  uint64_t device_state = 0;
  uint64_t handle = 0;
  // Until the handle is known: where RCCL puts it, and the thread whose call has yet to return.
  const uint64_t* handle_place = nullptr;
  uint32_t creating_thread = 0;

 private:
  // The collectives, or the sends to one peer, or the receives from one.
  struct Sequence {
    uint64_t count = 0;
    abi::CollectiveCall last_remembered;
  };

  std::map<uint64_t, Sequence> sequences_;
  std::deque<abi::CollectiveCall> recent_;  // In the order of their launches.
};

}  // namespace rocprofd::agent
