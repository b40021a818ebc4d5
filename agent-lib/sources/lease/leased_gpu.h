// One offer of the daemon's, from its arrival until its memory is freed. It has a thread of its
// own, so it keeps its deadline whatever the daemon or the agent's thread are doing. That thread
// owns it.
#pragma once

#include <atomic>
#include <memory>

#include "agent-lib/hsa/other_profilers.h"
#include "agent-lib/hsa/queues/dispatch_gate.h"
#include "agent-lib/sources/lease/aqlprofile_library.h"
#include "agent-lib/sources/lease/collector.h"
#include "agent-lib/sources/lease/hsa_resources.h"

namespace rocprofd::agent {

class LeasedGpu {
 public:
  using MakeCollector = std::unique_ptr<Collector> (*)(AqlprofileLibrary&, const GpuAllocator&,
                                                       const abi::LeaseOffer&,
                                                       const abi::LeaseMemory&);
  // The parts of the Runtime that a lease uses.
  struct Services {
    const Devices& devices;
    CodeObjects& code_objects;
    const OtherProfilers& other_profilers;
    QueuePool& queue_pool;
    MakeCollector make_collector;
  };
  struct Unmap {
    void operator()(abi::LeaseMemory* memory) const;
  };
  using SharedMemory = std::unique_ptr<abi::LeaseMemory, Unmap>;

  // Returns null unless `memfd` is large enough, and sealed against shrinking.
  static SharedMemory Map(int memfd);

  LeasedGpu(const abi::LeaseOffer& offer, SharedMemory shared, Services services,
            std::shared_ptr<AqlprofileLibrary> aqlprofile);

  // The body of its thread.
  void Run();
  // Takes the place of Run() if there is no thread, and tells the daemon why there will be no
  // results.
  void Decline(const char* why);

  // Switches the hardware off, and hands over what there is.
  void RequestEnd(bool wants_another_offer) {
    shared_->wants_another_offer = wants_another_offer;
    end_requested_ = true;
  }
  // Ends the lease early too, but nobody will take the data.
  void OnDaemonGone() { daemon_is_gone_ = true; }
  // The runtime is going: its thread returns without freeing what the GPU may still use.
  void Abandon() { abandoned_ = daemon_is_gone_ = true; }

  DispatchGate& gate() { return gate_; }
  // Whether the lease will not touch the hardware again.
  bool ended() const { return ended_; }
  // Whether its thread no longer uses the runtime.
  bool returned() const { return returned_; }

 private:
  void Collect();
  bool AwaitGrant();
  void SetUp();
  void CollectWindow();
  void CollectDispatches();
  void CollectDispatch(uint32_t group);
  void Deliver(const DispatchGate::Chosen& chosen, rocprofd_trace_status_t status);
  void SwitchOffAfterError();
  bool FreeIfQuiet();

  bool MustEnd() const;
  bool CodeHasChanged() const;
  std::vector<rocprofd_code_object_t> TakeCodeObjects();

  const abi::LeaseOffer offer_;
  const SharedMemory shared_;
  const Services services_;
  const std::shared_ptr<AqlprofileLibrary> aqlprofile_;
  DispatchGate gate_;
  std::unique_ptr<Collector> collector_;
  uint32_t generation_ = 0;
  std::atomic<bool> end_requested_ = false;
  std::atomic<bool> daemon_is_gone_ = false;
  std::atomic<bool> abandoned_ = false;
  std::atomic<bool> ended_ = false;
  std::atomic<bool> returned_ = false;
};

}  // namespace rocprofd::agent
