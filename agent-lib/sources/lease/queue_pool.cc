#include "agent-lib/sources/lease/queue_pool.h"

#include "agent-lib/core/guarded.h"
#include "agent-lib/core/log.h"
#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/hsa/queues/queue_creation_lock.h"
#include "agent-lib/sources/lease/hsa_resources.h"

namespace rocprofd::agent {
namespace {

constexpr uint32_t kQueuePackets = 128;

// Without a handler, the runtime answers a command that the GPU refuses by aborting the process.
// With one it only halts our queue, and the lease gives up.
void OnQueueError(hsa_status_t, hsa_queue_t*, void*) { Log("the GPU refused a command of ours"); }

}  // namespace

hsa_queue_t* QueuePool::Take(hsa_agent_t gpu) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto spare = spare_.extract(gpu.handle)) return spare.mapped();
  }
  const QueueCreationLock lock;
  hsa_queue_t* queue = nullptr;
  CheckHsa(NEXT(hsa_queue_create)(gpu, kQueuePackets, HSA_QUEUE_TYPE_SINGLE, OnQueueError, nullptr,
                                  UINT32_MAX, UINT32_MAX, &queue),
           "create a queue");
  return queue;
}

void QueuePool::Return(hsa_agent_t gpu, hsa_queue_t* queue) {
  Guarded([&] {
    const std::lock_guard lock(mutex_);
    spare_.emplace(gpu.handle, queue);
  });
}

void QueuePool::OnShutDown() {
  const std::lock_guard lock(mutex_);
  for (const auto& [gpu, queue] : spare_) NEXT(hsa_queue_destroy)(queue);
  spare_.clear();
}

}  // namespace rocprofd::agent
