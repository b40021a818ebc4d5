#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/status.h"
#include "base/unique_fd.h"
#include "daemon/event_loop.h"
#include "daemon/node/identity.h"

namespace rocprofd::daemon {

// A Unix socket that every user may connect to. It passes on each connection, non-blocking, with
// the kernel's word on who made it.
class Listener {
 public:
  struct Handlers {
    std::function<void(UniqueFd, ProcessIdentity)> accept;
    // Optional: for a peer that had ended, or changed its user, before it could be identified.
    std::function<void(pid_t, uid_t)> missed;
  };

  // `type` is SOCK_STREAM or SOCK_SEQPACKET. Replaces whatever a dead daemon left at `path`.
  static absl::StatusOr<std::unique_ptr<Listener>> Open(EventLoop& loop, const std::string& path,
                                                        int type, Handlers handlers);
  ~Listener();

 private:
  Listener(EventLoop& loop, std::string path, UniqueFd socket, Handlers handlers);
  void AcceptAll();

  EventLoop& loop_;
  const std::string path_;
  const UniqueFd socket_;
  const Handlers handlers_;
};

}  // namespace rocprofd::daemon
