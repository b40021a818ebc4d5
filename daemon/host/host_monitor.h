// Finds the node's GPU processes and notices when a GPU disappears, once for all sessions. The
// registry of processes owns it, on the event loop's thread; it reads sysfs and /proc on workers.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "daemon/host/identity.h"
#include "daemon/host/process_watch.h"
#include "daemon/host/shared_reading.h"
#include "daemon/runtime/event_loop.h"

namespace rocprofd::daemon {

class HostMonitor {
 public:
  struct Callbacks {
    // Returns the pids that need not be reported.
    std::function<std::set<pid_t>()> known;
    std::function<void(ProcessIdentity, std::shared_ptr<ProcessWatch>, const ProcessStatus&)> found;
  };

  HostMonitor(EventLoop& loop, Callbacks callbacks)
      : loop_(loop), callbacks_(std::move(callbacks)) {}

  // Reports the processes that have queues. With a token, it also reports those that merely have
  // the driver open.
  void Scan(DoneToken token = nullptr);
  // Whether the driver has been seen without that GPU since `since_ns`. A GPU leaves the driver's
  // list when it is unplugged, unbound or repartitioned.
  bool HasLostGpu(uint32_t gpu_id, uint64_t since_ns);

 private:
  void StartScan();
  void Identify(pid_t pid);

  EventLoop& loop_;
  const Callbacks callbacks_;
  SharedReading scan_;
  bool wants_all_ = false;
  std::map<pid_t, SharedReading> identifying_;
  bool is_listing_gpus_ = false;
  uint64_t gpus_listed_ns_ = 0;
  std::optional<std::vector<uint32_t>> gpu_ids_;
  Lifetime lifetime_;
};

}  // namespace rocprofd::daemon
