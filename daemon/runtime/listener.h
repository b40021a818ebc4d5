// Accepts the connections to a listening socket, and passes each on as a non-blocking socket.
// Whoever serves the socket owns the Listener, on the thread of the loop that it is given.
#pragma once

#include <functional>

#include "base/unique_fd.h"
#include "daemon/runtime/event_loop.h"

namespace rocprofd::daemon {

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

}  // namespace rocprofd::daemon
