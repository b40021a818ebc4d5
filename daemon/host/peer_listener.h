// Accepts the connections to a Unix socket, and finds out from the kernel who made each. main()
// owns it. It has a thread of its own, so neither a flood of connections nor a process that is slow
// to read in /proc holds up the event loop, on which it calls back.
#pragma once

#include <functional>
#include <map>
#include <thread>

#include "daemon/host/identity.h"
#include "daemon/runtime/listener.h"

namespace rocprofd::daemon {

class PeerListener {
 public:
  struct Callbacks {
    // Runs on a worker: Identify() or IdentifyGpuProcess().
    absl::StatusOr<ProcessIdentity> (*identify)(pid_t);
    std::function<void(UniqueFd, ProcessIdentity)> accept;
    // Reports a peer that connects too often, or had ended or changed its user before it could be
    // identified. Only the peer's uid is known. This callback may be null.
    std::function<void(pid_t, const Tenant&)> missed;
  };

  PeerListener(EventLoop& main_loop, UniqueFd socket, Callbacks callbacks);
  ~PeerListener();

 private:
  // A user in one PID namespace. That is all that is known of a peer before it is identified.
  using Origin = std::pair<uid_t, ino_t>;

  // Returns when it is due again.
  uint64_t NoteAwake(uint64_t now_ns);
  void OnConnection(UniqueFd connection);
  bool IsWithinRate(const Origin& origin);
  void ReportMissed(pid_t pid, uid_t uid);

  EventLoop& main_loop_;
  const Callbacks callbacks_;
  const Lifetime lifetime_;
  // Only the listener's own thread uses the remaining members.
  EventLoop loop_;
  Listener listener_;
  // Limits each origin's rate. A connection moves the origin's time forward, and is refused if that
  // time is too far ahead.
  std::map<Origin, uint64_t> paid_at_ns_;
  uint64_t next_sweep_ns_ = 0;
  uint64_t awake_ns_ = loop_.NowNs();
  uint64_t stall_ended_ns_ = 0;
  std::thread thread_;
};

}  // namespace rocprofd::daemon
