// A queue from the QueuePool, for the commands that drive a GPU's profiling hardware. A Collector
// owns it, on its lease's thread. Errors are std::runtime_error.
#pragma once

#include <initializer_list>

#include "agent-lib/hsa/aql_packet.h"
#include "agent-lib/sources/lease/hsa_resources.h"

namespace rocprofd::agent {

class CommandQueue {
 public:
  explicit CommandQueue(const GpuAllocator& allocator);
  CommandQueue(const CommandQueue&) = delete;
  ~CommandQueue();

  // Waits until the GPU has run the packets in order, and the host can see what they wrote. `what`
  // says what they do for an error's text, as in "start the trace".
  void Run(std::initializer_list<AqlPacket> packets, const char* what);
  // Returns false after a Run() that failed, for as long as the GPU may yet run its packets.
  bool idle() const { return pending_.empty(); }

 private:
  uint64_t Write(AqlPacket packet);

  PendingPackets pending_;
  QueuePool& pool_;
  const hsa_agent_t gpu_;
  hsa_queue_t* const queue_;
};

}  // namespace rocprofd::agent
