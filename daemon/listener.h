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
  using Accept = std::function<void(UniqueFd, ProcessIdentity)>;

  // `type` is SOCK_STREAM or SOCK_SEQPACKET. Replaces whatever a dead daemon left at `path`.
  static absl::StatusOr<std::unique_ptr<Listener>> Open(EventLoop& loop, const std::string& path,
                                                        int type, Accept accept);
  ~Listener();

 private:
  Listener(EventLoop& loop, std::string path, UniqueFd socket, Accept accept);
  void AcceptAll();

  EventLoop& loop_;
  const std::string path_;
  const UniqueFd socket_;
  const Accept accept_;
};

}  // namespace rocprofd::daemon
