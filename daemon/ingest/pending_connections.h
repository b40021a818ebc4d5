// The agents that have connected, and have yet to say Hello. The registry of processes owns it, on
// the event loop's thread.
#pragma once

#include <functional>
#include <map>

#include "base/unique_fd.h"
#include "daemon/host/identity.h"
#include "daemon/runtime/event_loop.h"
#include "rocprofd/abi/control.h"

namespace rocprofd::daemon {

// A tenant may have this many agents, and as many pending connections.
inline constexpr size_t kMaxAgentsPerTenant = 1024;

// An agent that has said Hello, and waits for the Welcome.
struct Greeting {
  UniqueFd socket;
  ProcessIdentity identity;
  abi::Hello hello_untrusted;
};

class PendingConnections {
 public:
  PendingConnections(EventLoop& loop, std::function<void(Greeting)> on_hello)
      : loop_(loop), on_hello_(std::move(on_hello)) {}

  // Returns false if the tenant has too many pending connections.
  bool Add(UniqueFd socket, ProcessIdentity identity);
  // Drops the connections that have been silent for too long. Returns when the next is due.
  uint64_t Tick(uint64_t now_ns);

 private:
  struct Connection {
    Greeting greeting;
    uint64_t deadline_ns;
  };

  void Read(int socket, bool is_last_chance);

  EventLoop& loop_;
  const std::function<void(Greeting)> on_hello_;
  std::map<int, Connection> connections_;  // By socket.
};

}  // namespace rocprofd::daemon
