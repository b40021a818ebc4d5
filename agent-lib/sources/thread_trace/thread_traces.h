#pragma once

#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "agent-lib/sources/thread_trace/leased_gpu.h"

namespace rocprofd::agent {

// All that the rest of the agent knows of thread trace. Runtime owns it, and it owns the threads of
// the leases. It does not throw.
class ThreadTraces {
 public:
  ThreadTraces() = default;
  ThreadTraces(const ThreadTraces&) = delete;
  ~ThreadTraces() { EndThreads(/*all=*/true); }

  // For the agent's thread.
  void Accept(const abi::ThreadTraceOffer& offer, int memfd, Runtime& runtime);
  void OnDaemonGone();
  // Whether every trace that was on at OnDaemonGone is off.
  bool OrphansHaveEnded();

  // Null unless this GPU's dispatches must pass a gate.
  std::shared_ptr<LeasedGpu> Find(uint32_t gpu_id);

  // At exit and in hsa_shut_down: switches the hardware off and delivers the data, in bounded time.
  // Its threads have ended afterwards, but for one that is stuck in the runtime.
  void Finish();

 private:
  using Leases = std::vector<std::shared_ptr<LeasedGpu>>;

  // The lease belongs to its thread.
  struct Running {
    std::weak_ptr<LeasedGpu> lease;
    std::thread thread;
  };

  Leases Live();
  // Joins those that are done. With `all`, it lets go of the others.
  void EndThreads(bool all);

  std::mutex mutex_;
  std::shared_ptr<AqlprofileLibrary> aqlprofile_;
  std::vector<Running> running_;
  std::vector<std::weak_ptr<LeasedGpu>> orphans_;
  bool finished_ = false;
};

}  // namespace rocprofd::agent
