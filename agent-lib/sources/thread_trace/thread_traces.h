// All that the rest of the agent knows of thread trace. Runtime owns it, and it owns the threads of
// the leases. It does not throw.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "agent-lib/sources/thread_trace/leased_gpu.h"

namespace rocprofd::agent {

class ThreadTraces {
 public:
  // `library` is the path of the HSA runtime.
  ThreadTraces(const std::string& library, LeasedGpu::Services services, DispatchGates& gates);
  ThreadTraces(const ThreadTraces&) = delete;
  ~ThreadTraces() { EndThreads(/*all=*/true); }

  // For the agent's thread.
  void Accept(const abi::ThreadTraceOffer& offer, int memfd);
  void OnDaemonGone();
  // Whether every trace that was on at OnDaemonGone is off.
  bool OrphansHaveEnded();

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

  const std::string& library_;
  const LeasedGpu::Services services_;
  DispatchGates& gates_;

  std::mutex mutex_;
  std::shared_ptr<AqlprofileLibrary> aqlprofile_;
  std::vector<Running> running_;
  std::vector<std::weak_ptr<LeasedGpu>> orphans_;
  bool finished_ = false;
};

}  // namespace rocprofd::agent
