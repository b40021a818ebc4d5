#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <vector>

#include "daemon/sessions/recording.h"
#include "daemon/thread_trace/trace_holders.h"

namespace rocprofd::daemon {

// One process's part in a session's thread trace: answers its agent, and moves its chunks into the
// session's buffer.
class TracedProcess final : public RecordSink {
 public:
  // Whether the process may have a GPU now. An error ends its part on that GPU.
  using AskForGpu = absl::FunctionRef<absl::StatusOr<bool>(uint32_t gpu_id)>;

  // `by_name` chooses kernels, and has no iterations: the agent counts those.
  TracedProcess(Recording& recording, const KernelFilter& by_name, TraceHolders& holders)
      : recording_(recording), by_name_(by_name), holders_(holders) {}
  ~TracedProcess() override;

  void Attach(Producer& producer, const std::vector<abi::ThreadTraceOffer>& offers);
  const ProcessId& id() const { return id_; }

  // Takes no chunks unless `has_room`. Returns how many it took.
  size_t Poll(bool has_room, AskForGpu ask_for_gpu);
  void RequestEnd();
  // Gives up waiting for the agent.
  void Close();
  bool active() const { return !channels_.empty(); }
  size_t shared_bytes() const { return channels_.size() * sizeof(abi::ThreadTraceMemory); }
  size_t name_bytes() const { return by_name_.bytes(); }

  v1::ThreadTraceAccount Describe() const;

  void AddProbesTo(abi::Probes&) const override {}
  void OnCatalog(const rocprofd_record_t& record) override;
  void OnEvents(RecordRange) override {}
  void OnCompletions(std::span<const abi::Completion>) override {}
  void OnDrops(unsigned, uint64_t) override {}
  void OnGap(v1::Gap) override {}
  void OnProducerGone(bool) override;

 private:
  // False if the channel is of no more use.
  bool Answer(TraceChannel& channel, AskForGpu ask_for_gpu);
  size_t TakeChunks(TraceChannel& channel);
  void Close(std::unique_ptr<TraceChannel> channel);

  Recording& recording_;
  KernelFilter by_name_;
  TraceHolders& holders_;
  Producer* producer_ = nullptr;
  ProcessId id_;
  std::vector<std::unique_ptr<TraceChannel>> channels_;
  v1::ThreadTraceAccount account_;  // Without the open channels' counts.
  bool ending_ = false;
};

// One sentence, after the process's name, for each thing that its traces lack.
std::vector<std::string> ExplainThreadTrace(const v1::ThreadTraceAccount& account);

}  // namespace rocprofd::daemon
