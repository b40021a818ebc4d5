#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <cstdint>
#include <map>
#include <utility>

namespace rocprofd::daemon {

// Limits how often each user in each PID namespace may connect. Finding a peer's tenant takes many
// times longer than connecting does, so without this one peer could keep the socket's queue full.
class ConnectionRate {
 public:
  bool Admits(const ucred& peer, uint64_t now_ns);

 private:
  // When each will have paid for its connections so far.
  std::map<std::pair<uid_t, ino_t>, uint64_t> paid_at_ns_;
  uint64_t next_sweep_ns_ = 0;
};

}  // namespace rocprofd::daemon
