// Carries out the daemon's sampling orders. The runtime's calls wait for the GPU without a limit,
// so they are made on a thread that exists only for them, and everyone else waits with a deadline.
// The Runtime owns it.
#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <thread>
#include <vector>

#include "agent-lib/core/wakeup.h"
#include "agent-lib/sources/pc_sampling/gpu_sampling.h"

namespace rocprofd::agent {

class KfdSampler {
 public:
  KfdSampler(const std::string& library, const Devices& devices);
  KfdSampler(const KfdSampler&) = delete;
  ~KfdSampler();

  // Returns when these orders are in force and earlier samples are in a ring, or at the deadline.
  void SetOrders(const abi::Probes& probes);
  // Called at exit and in hsa_shut_down. It stops sampling, and joins the thread unless that is
  // stuck in the runtime.
  void Finish();

  abi::SamplingState state();

 private:
  void Order(const abi::Probes& probes, uint64_t timeout_ns);
  bool StartThread();
  void JoinIfDone();
  void Run();
  void Apply(const std::vector<abi::SamplingOrder>& orders);
  void Fail(const std::string& why);

  const SamplingApi api_;
  const Devices& devices_;
  // The runs by gpu_id, which only the sampling thread uses. An entry is null from a failure until
  // the order is withdrawn.
  std::map<uint32_t, GpuSampling::Pointer> runs_;
  std::atomic<uint64_t> applied_ = 0;

  std::mutex mutex_;
  std::vector<abi::SamplingOrder> orders_;
  uint64_t ordered_ = 0;
  Wakeup wakeup_;
  std::thread thread_;
  bool has_thread_ = false;  // Whether a thread will still look at the orders.
  abi::SamplingState state_;
};

}  // namespace rocprofd::agent
