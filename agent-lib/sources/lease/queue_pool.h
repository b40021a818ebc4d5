// The queues that leases borrow for their commands. The Runtime owns it, and any thread may use it.
//
// A queue is kept until the runtime shuts down. ROCr 7 leaves a destroyed queue in its list, and
// reads the freed memory whenever an allocation of the application's runs out of VRAM.
#pragma once

#include <hsa/hsa.h>

#include <cstdint>
#include <map>
#include <mutex>

namespace rocprofd::agent {

class QueuePool {
 public:
  // Returns an empty queue, or throws std::runtime_error with a message for the user.
  hsa_queue_t* Take(hsa_agent_t gpu);
  // The queue must be empty.
  void Return(hsa_agent_t gpu, hsa_queue_t* queue);
  void OnShutDown();

 private:
  std::mutex mutex_;
  std::multimap<uint64_t, hsa_queue_t*> spare_;  // By the GPU's handle.
};

}  // namespace rocprofd::agent
