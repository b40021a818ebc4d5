// The daemon's end of one offer: the sealed memory that it shares with one agent for one GPU. All
// that the agent writes there is untrusted. The process's trace owns it, and after that the
// holders, on the event loop's thread.
#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <optional>
#include <string>

#include "base/status.h"
#include "daemon/ingest/sealed_memory.h"
#include "rocprofd/abi/thread_trace.h"

namespace rocprofd::daemon {

class TraceChannel {
 public:
  using Memory = abi::ThreadTraceMemory;

  // Makes the memory and sends the offer.
  static absl::StatusOr<std::unique_ptr<TraceChannel>> Offer(int socket,
                                                             const abi::ThreadTraceOffer& offer);
  // Tells the agent to end.
  ~TraceChannel() { RequestEnd(); }

  uint32_t gpu_id() const { return gpu_id_; }

  bool wants_gpu() const { return !granted_ && memory_.phase == Memory::Phase::kWanted; }
  void Grant();
  // It may still be granted later.
  void Refuse() { memory_.answer = Memory::Answer::kRefused; }
  bool granted() const { return granted_; }

  // The kernel that the agent waits to hear about.
  std::optional<uint32_t> Question() const;
  void Answer(uint32_t kernel_id, bool is_chosen);

  // Passes on a checked copy of each chunk that is waiting, and returns how many there were.
  size_t TakeChunks(absl::FunctionRef<void(const rocprofd_shader_data_t&)> visit);

  void RequestEnd() { memory_.must_end = 1; }
  // The agent is done with the hardware, and no more chunks will be written.
  bool ended() const { return memory_.phase == Memory::Phase::kEnded; }
  // Once it has ended: the agent could not switch the hardware off.
  bool may_be_on() const { return memory_.may_be_on != 0; }
  std::string error() const;
  const Memory& memory_untrusted() const { return memory_; }

 private:
  TraceChannel(SealedMemory::Mapping mapping, uint32_t gpu_id)
      : mapping_(std::move(mapping)),
        memory_(*static_cast<Memory*>(mapping_.get())),
        gpu_id_(gpu_id) {}

  const SealedMemory::Mapping mapping_;
  Memory& memory_;
  const uint32_t gpu_id_;
  bool granted_ = false;
  uint64_t chunks_taken_ = 0;
};

}  // namespace rocprofd::daemon
