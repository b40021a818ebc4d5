#pragma once

#include <functional>

#include "base/unique_fd.h"
#include "daemon/event_loop.h"
#include "daemon/node/identity.h"

namespace rocprofd::daemon {

// Passes on each connection to a listening socket, non-blocking.
class Listener {
 public:
  using Accept = std::function<void(UniqueFd)>;

  Listener(EventLoop& loop, UniqueFd socket, Accept accept);
  ~Listener();

 private:
  void Listen();
  void AcceptSome();
  void Pause();

  EventLoop& loop_;
  const UniqueFd socket_;
  const Accept accept_;
  const UniqueFd pause_timer_;
  bool has_warned_ = false;
};

// For a Unix socket: adds the kernel's word on who connected. `missed` is for a peer that connects
// too often, or had ended or changed its user before it could be identified. Only its uid is known.
Listener::Accept WithIdentity(std::function<void(UniqueFd, ProcessIdentity)> accept,
                              std::function<void(pid_t, const Tenant&)> missed = {});

}  // namespace rocprofd::daemon
