#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "agent-lib/thread_trace/leased_gpu.h"

namespace rocprofd::agent {

// All that the rest of the agent knows of thread trace. It does not throw.
class ThreadTraces {
 public:
  // For the agent's thread.
  void Accept(const abi::ThreadTraceOffer& offer, int memfd, Runtime& runtime);
  void OnDaemonGone();
  // Whether every trace that was on at OnDaemonGone is off.
  bool OrphansHaveEnded();

  // Null unless this GPU's dispatches must pass a gate.
  std::shared_ptr<LeasedGpu> Find(uint32_t gpu_id);

  // At exit and in hsa_shut_down: switches the hardware off and delivers the data, in bounded time.
  void Finish();

 private:
  using Leases = std::vector<std::shared_ptr<LeasedGpu>>;

  Leases Live();

  std::mutex mutex_;
  // Each belongs to its thread.
  std::vector<std::weak_ptr<LeasedGpu>> leases_;
  std::vector<std::weak_ptr<LeasedGpu>> orphans_;
  bool finished_ = false;
};

}  // namespace rocprofd::agent
