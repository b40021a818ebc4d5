#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <span>
#include <vector>

#include "base/status.h"
#include "daemon/producers/sealed_memory.h"
#include "rocprofd/abi/shared_memory.h"

namespace rocprofd::daemon {

// The daemon's end of one agent's shared memory, all of which the agent can change at any moment.
//
// Only the header is mapped. Records are copied out with pread(), and then checked; so the rings
// cost the daemon no memory, whatever an agent claims to have written.
class SharedRings {
 public:
  // Gets whole records whose sizes have been checked. It may change them in place.
  using Visit = absl::FunctionRef<void(std::span<char> records)>;

  static absl::StatusOr<std::unique_ptr<SharedRings>> Create(uint32_t ring_count,
                                                             uint32_t ring_bytes);

  int fd() const { return memory_.fd.get(); }
  const abi::SharedHeader& header_untrusted() const { return header(); }

  // Visits what the rings held when it was called, and the catalog's first. False if any of that
  // was not records; the rest of such a ring's contents is skipped.
  //
  // It asks `must_pause` before each chunk. After a pause, the next call only finishes this one.
  bool Drain(
      Visit visit_catalog, Visit visit_events,
      absl::FunctionRef<bool()> must_pause = [] { return false; });
  bool paused() const { return next_ring_ < rings_in_round_; }

  // Steps over all that the rings hold.
  void Skip();
  // Frees the rings' pages. Whatever is unread is lost.
  void DiscardPages();

 private:
  SharedRings(SealedMemory memory, uint32_t ring_count, uint32_t ring_bytes)
      : memory_(std::move(memory)),
        ring_bytes_(ring_bytes),
        heads_untrusted_(ring_count),
        tails_(ring_count) {}

  abi::SharedHeader& header() const {
    return *static_cast<abi::SharedHeader*>(memory_.mapping.get());
  }
  void LoadHeads();
  bool DrainChunk(uint32_t ring, Visit visit);
  bool CopyOut(uint32_t ring, uint64_t position, std::span<char> into) const;
  void SetTail(uint32_t ring, uint64_t tail);

  const SealedMemory memory_;
  const uint64_t ring_bytes_;
  std::vector<uint64_t> heads_untrusted_;  // When the round began.
  std::vector<uint64_t> tails_;
  uint32_t rings_in_round_ = 0;
  uint32_t next_ring_ = 0;
};

}  // namespace rocprofd::daemon
