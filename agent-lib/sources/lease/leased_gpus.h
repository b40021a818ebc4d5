// All that the rest of the agent knows of leases. Runtime owns it, and it owns the threads of
// the leases. It does not throw.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "agent-lib/sources/lease/leased_gpu.h"

namespace rocprofd::agent {

class LeasedGpus {
 public:
  // `library` is the path of the HSA runtime.
  LeasedGpus(const std::string& library, LeasedGpu::Services services, DispatchGates& gates);
  LeasedGpus(const LeasedGpus&) = delete;
  ~LeasedGpus() { EndThreads(/*all=*/true); }

  // The next four methods are for the agent's thread.
  void Accept(const abi::LeaseOffer& offer, int memfd);
  // Asks the daemon to repeat an offer that has come while there is no runtime.
  static void Postpone(int memfd);
  void OnDaemonGone();
  // Whether all hardware that was on at OnDaemonGone is off.
  bool OrphansHaveEnded();

  // Called at exit and in hsa_shut_down. It switches the hardware off and delivers the data, in
  // bounded time. Its threads have ended afterwards, but for one that is stuck in the runtime.
  void Finish(bool runtime_may_restart);

 private:
  using Leases = std::vector<std::shared_ptr<LeasedGpu>>;

  // The lease belongs to its thread.
  struct Running {
    std::weak_ptr<LeasedGpu> lease;
    std::thread thread;
  };

  Leases Live();
  // Joins the threads that are done. With `all`, it detaches the others.
  void EndThreads(bool all);

  const std::string& library_;
  const LeasedGpu::Services services_;
  DispatchGates& gates_;

  std::mutex mutex_;
  // Each architecture has its own copy of aqlprofile, since one copy would give a second
  // architecture the first one's tables.
  std::map<std::pair<std::string, abi::LeaseOffer::Purpose>, std::shared_ptr<AqlprofileLibrary>>
      aqlprofiles_;
  std::vector<Running> running_;
  std::vector<std::weak_ptr<LeasedGpu>> orphans_;
  bool finished_ = false;
};

}  // namespace rocprofd::agent
