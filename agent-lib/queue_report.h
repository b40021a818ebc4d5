// The agent's answer to an abi::ActivityRequest. The agent's thread, or one that reports a GPU
// fault, reads it under the runtime's lock and sends it without.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "agent-lib/core/daemon_socket.h"
#include "agent-lib/runtime.h"
#include "rocprofd/abi/collectives.h"
#include "rocprofd/abi/watch.h"

namespace rocprofd::agent {

class QueueReport {
 public:
  void Read(Runtime& runtime, const abi::ActivityRequest& request);
  void SendTo(DaemonSocket& socket) const;

 private:
  std::vector<abi::QueueView> queues_;
  std::map<uint64_t, std::string> names_;  // By kernel object.
  std::vector<abi::CommunicatorState> communicators_;
  abi::QueuesEnd end_;
};

}  // namespace rocprofd::agent
