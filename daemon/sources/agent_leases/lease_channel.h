// The daemon's end of one offer: the sealed memory that it shares with one agent for one GPU. All
// that the agent writes there is untrusted. The ProcessLeases own it, and after that the
// holders, on the event loop's thread.
#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <optional>
#include <string>

#include "base/status.h"
#include "daemon/ingest/sealed_memory.h"
#include "rocprofd/abi/gpu_lease.h"

namespace rocprofd::daemon {

struct LeaseTerms {
  abi::LeaseOffer offer;
  std::shared_ptr<const abi::CounterSettings> counters;  // It is null for a thread trace.
};

class LeaseChannel {
 public:
  using Memory = abi::LeaseMemory;

  // Makes the memory and sends the offer.
  static absl::StatusOr<std::unique_ptr<LeaseChannel>> Offer(int socket, const LeaseTerms& terms);
  // Tells the agent to end.
  ~LeaseChannel() { RequestEnd(); }

  uint32_t gpu_id() const { return terms_.offer.gpu_id; }
  const LeaseTerms& terms() const { return terms_; }

  bool wants_gpu() const { return !granted_ && memory_.phase == Memory::Phase::kWanted; }
  void Grant();
  // A refused GPU may still be granted later.
  void Refuse() { memory_.answer = Memory::Answer::kRefused; }
  bool granted() const { return granted_; }

  // The kernel that the agent waits to hear about.
  std::optional<uint32_t> Question() const;
  void Answer(uint32_t kernel_id, bool is_chosen);

  // Passes on a checked copy of each chunk that is waiting, and returns how many there were.
  size_t TakeChunks(absl::FunctionRef<void(const Memory::Chunk&)> visit);

  void RequestEnd() { memory_.must_end = 1; }
  // The agent is done with the hardware, and no more chunks will be written.
  bool ended() const { return memory_.phase == Memory::Phase::kEnded; }
  // Once the lease has ended, this says that the agent could not switch the hardware off.
  bool may_be_on() const { return memory_.may_be_on != 0; }
  std::string error() const;
  const Memory& memory_untrusted() const { return memory_; }

 private:
  LeaseChannel(SealedMemory::Mapping mapping, LeaseTerms terms)
      : mapping_(std::move(mapping)),
        memory_(*static_cast<Memory*>(mapping_.get())),
        terms_(std::move(terms)) {}

  const SealedMemory::Mapping mapping_;
  Memory& memory_;
  const LeaseTerms terms_;
  bool granted_ = false;
  uint64_t chunks_taken_ = 0;
};

}  // namespace rocprofd::daemon
