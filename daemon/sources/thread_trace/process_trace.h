// One process's part in a session's thread trace: answers its agent, and moves its chunks into the
// session's buffer. The session's ThreadTrace owns it, on the event loop's thread.
#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <vector>

#include "daemon/sessions/recording.h"
#include "daemon/sources/thread_trace/trace_holders.h"

namespace rocprofd::daemon {

class ProcessTrace {
 public:
  enum class Loan { kGranted, kRefused, kUndecided };
  // Whether the process may have a GPU now. An error ends its part on that GPU.
  using AskForGpu = absl::FunctionRef<absl::StatusOr<Loan>(uint32_t gpu_id, const Process&)>;

  ProcessTrace(Recording& recording, TraceHolders& holders)
      : recording_(recording), holders_(holders) {}

  // The recording must be attached.
  void Offer(const abi::ThreadTraceOffer& offer);

  // Takes no chunks unless `has_room`. Returns how many it took.
  size_t Poll(bool has_room, AskForGpu ask_for_gpu);
  void RequestEnd();
  // Gives up waiting for the agent.
  void Close();
  bool active() const { return !channels_.empty(); }
  size_t shared_bytes() const { return channels_.size() * sizeof(abi::ThreadTraceMemory); }

  v1::ThreadTraceAccount Describe() const;

 private:
  // False if the channel is of no more use.
  bool Answer(TraceChannel& channel, AskForGpu ask_for_gpu);
  size_t TakeChunks(TraceChannel& channel);
  void Close(std::unique_ptr<TraceChannel> channel);

  Recording& recording_;
  TraceHolders& holders_;
  std::vector<std::unique_ptr<TraceChannel>> channels_;
  v1::ThreadTraceAccount account_;  // Without the open channels' counts.
  bool ending_ = false;
};

// One sentence, after the process's name, for each thing that its traces lack.
std::vector<std::string> ExplainThreadTrace(const v1::ThreadTraceAccount& account);

}  // namespace rocprofd::daemon
