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
#include "daemon/runtime/event_loop.h"

namespace rocprofd::daemon {

// Whoever waits for several things to be done gives each a copy. The last to let go calls `done`.
using DoneToken = std::shared_ptr<void>;
DoneToken WhenDone(std::function<void()> done);

// A reading of /proc or sysfs, of which at most one is under way. Requests that come meanwhile
// share the next.
class SharedReading {
 public:
  // True if the caller is to start a reading now. The token is kept until one that began after this
  // call is done, unless the reading under way seems to hang.
  bool Request(DoneToken token, uint64_t now_ns);
  // True if the caller is to start the next.
  bool Finish(uint64_t now_ns);
  // Of the reading that is under way.
  DoneToken token() const { return current_; }

 private:
  using Tokens = std::vector<DoneToken>;

  std::shared_ptr<Tokens> current_;
  std::shared_ptr<Tokens> next_;
  uint64_t began_ns_ = 0;
};

class HostMonitor {
 public:
  struct Callbacks {
    // The pids that need not be reported.
    std::function<std::set<pid_t>()> known;
    std::function<void(ProcessIdentity, std::shared_ptr<ProcessWatch>, const ProcessStatus&)> found;
  };

  HostMonitor(EventLoop& loop, Callbacks callbacks)
      : loop_(loop), callbacks_(std::move(callbacks)) {}

  // Reports the processes that have queues. With a token, it also reports those that merely have
  // the driver open.
  void Scan(DoneToken token = nullptr);
  // Whether the driver has been seen without that GPU since `since_ns`. One leaves its list when it
  // is unplugged, unbound or repartitioned.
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
