// The daemon's end of one agent's shared memory, all of which the agent can change at any moment.
// It belongs to a Producer, on the event loop.
//
// Only the header is mapped. Records are copied out with pread(), and then checked; so the rings
// and chunks cost the daemon no memory, whatever an agent claims to have written.
#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <span>
#include <vector>

#include "base/status.h"
#include "daemon/ingest/sealed_memory.h"
#include "rocprofd/abi/shared_memory.h"

namespace rocprofd::daemon {

class SharedRings {
 public:
  // Gets whole records whose sizes have been checked. It may change them in place.
  using Visit = absl::FunctionRef<void(std::span<char> records)>;

  // `budget_bytes` is a power of two, within the limits of shared_memory.h.
  static absl::StatusOr<std::unique_ptr<SharedRings>> Create(uint32_t budget_bytes);

  int fd() const { return memory_.fd.get(); }
  uint32_t chunk_count() const { return chunk_count_; }
  uint32_t chunk_bytes() const { return chunk_bytes_; }
  const abi::SharedHeader& header_untrusted() const { return header(); }

  // Visits what the memory held when it was called, and the catalog first. Returns false if any of
  // that was not records; the rest of what such a ring or chunk held is skipped.
  //
  // It asks `must_pause` before each step. After a pause, the next call only finishes this one.
  bool Drain(
      Visit visit_catalog, Visit visit_events,
      absl::FunctionRef<bool()> must_pause = [] { return false; });
  bool paused() const { return next_ring_ < abi::kRings || !round_.empty(); }

  // Steps over all that the memory holds.
  void Skip();
  // Frees the pages of the rings and chunks. Whatever is unread is lost.
  void DiscardPages();

 private:
  // How far one use of a chunk has been read.
  struct Progress {
    uint64_t sequence = 0;
    uint32_t bytes = 0;
    bool released = true;
  };

  struct Unread {
    uint32_t chunk;
    abi::ChunkState state_untrusted;
  };

  SharedRings(SealedMemory memory, uint32_t chunk_count, uint32_t chunk_bytes)
      : memory_(std::move(memory)), chunk_count_(chunk_count), chunk_bytes_(chunk_bytes) {}

  abi::SharedHeader& header() const {
    return *static_cast<abi::SharedHeader*>(memory_.mapping.get());
  }
  void BeginRound();
  bool StepInRing(uint32_t ring, Visit visit);
  bool StepInChunk(const Unread& unread, Visit visit);
  void SetTail(uint32_t ring, uint64_t tail);
  void FinishLastOfRound();

  const SealedMemory memory_;
  const uint32_t chunk_count_;
  const uint32_t chunk_bytes_;
  uint64_t heads_untrusted_[abi::kRings] = {};  // They are read as a round begins.
  uint64_t tails_[abi::kRings] = {};
  uint32_t next_ring_ = abi::kRings;
  std::vector<Progress> progress_;  // By chunk, for those that have been used.
  std::vector<Unread> round_;       // The newest first.
  uint64_t releases_ = 0;
};

}  // namespace rocprofd::daemon
