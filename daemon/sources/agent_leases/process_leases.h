// One process's part in a session's lease: answers its agent, and takes its chunks. The session's
// AgentLeaseSource owns it, on the event loop's thread.
#pragma once

#include <absl/functional/function_ref.h>

#include <functional>
#include <memory>
#include <vector>

#include "daemon/sessions/recording.h"
#include "daemon/sources/agent_leases/lease_holders.h"

namespace rocprofd::daemon {

// What became of one process's chosen dispatches. abi::LeaseMemory explains the first three.
struct LeaseTally {
  uint64_t results = 0;
  uint64_t given_up = 0;
  uint64_t refused = 0;
  uint64_t lost = 0;  // Begun, and never delivered whole.
  // Streams by their rocprofd_trace_status_t.
  uint64_t full = 0;
  uint64_t faulted = 0;
  uint64_t cut_short = 0;
  uint64_t not_alone = 0;
  std::string error;
};

class ProcessLeases {
 public:
  enum class Loan { kGranted, kRefused, kUndecided };
  // Whether the process may have a GPU now. An error ends its part on that GPU.
  using AskForGpu = absl::FunctionRef<absl::StatusOr<Loan>(uint32_t gpu_id, const Process&)>;
  // The chunk's header has been checked, and the rest has not.
  using OnChunk = std::function<void(Recording&, const abi::LeaseMemory::Chunk&)>;

  ProcessLeases(Recording& recording, LeaseHolders& holders, OnChunk on_chunk)
      : recording_(recording), holders_(holders), on_chunk_(std::move(on_chunk)) {}

  // The recording must be attached.
  void Offer(const LeaseTerms& terms);

  // Takes no chunks unless `has_room`. Returns how many it took.
  size_t Poll(bool has_room, AskForGpu ask_for_gpu);
  void RequestEnd();
  // Gives up waiting for the agent.
  void Close();
  bool active() const { return !channels_.empty(); }
  size_t shared_bytes() const { return channels_.size() * sizeof(abi::LeaseMemory); }

  LeaseTally Describe() const;

 private:
  // Returns false if the channel is of no more use.
  bool Answer(LeaseChannel& channel, AskForGpu ask_for_gpu);
  size_t TakeChunks(LeaseChannel& channel);
  void Close(std::unique_ptr<LeaseChannel> channel);

  Recording& recording_;
  LeaseHolders& holders_;
  const OnChunk on_chunk_;
  std::vector<std::unique_ptr<LeaseChannel>> channels_;
  LeaseTally tally_;  // It lacks the counts of the open channels.
  bool ending_ = false;
};

}  // namespace rocprofd::daemon
