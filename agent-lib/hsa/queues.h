#pragma once

#include <hsa/hsa.h>

#include <atomic>
#include <deque>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "agent-lib/hsa/handle_map.h"
#include "agent-lib/hsa/table_layout.h"
#include "agent-lib/hsa/traced_queue.h"
#include "agent-lib/transport/catalog.h"
#include "rocprofd/abi/activity.h"

namespace rocprofd::agent {

// All that the rest of the agent knows of queue interception, which AMD is replacing.
//
// A queue can be intercepted only from its creation, so every queue is, and a probe switches the
// recording on. Cooperative queues are left alone: intercepting them crashes the runtime.
class Queues {
 public:
  static void InstallHooks(const TableLayout& layout);

  Queues(const Devices& devices, CodeObjects& code_objects, AppSignals& signals, Catalog& catalog,
         bool paced)
      : devices_(devices),
        code_objects_(code_objects),
        signals_(signals),
        catalog_(catalog),
        paced_(paced) {}

  // True if any dispatch was being watched.
  bool Harvest();
  // As of the last harvest.
  void ListBlocked(abi::BlockedQueues& blocked);
  void OnShutDown();

 private:
  friend struct QueueHooks;

  struct Known {
    rocprofd_queue_t record;
    uint64_t catalog_handle;
    TracedQueue* traced;  // Or null.
    uint64_t doorbell;
    int references = 1;  // The runtime has one cooperative queue for all who ask.
  };

  // By the queue's address or by its doorbell's handle. Null unless the hooks have work to do.
  TracedQueue* FindActive(uint64_t handle) const {
    return paced_ || g_probes.Wants(ROCPROFD_KIND_KERNEL_DISPATCH) ? traced_by_handle_.Find(handle)
                                                                   : nullptr;
  }

  // False if it is not an intercept queue.
  bool Trace(hsa_queue_t* queue, hsa_agent_t gpu);
  void ListUntraced(hsa_queue_t* queue, hsa_agent_t gpu, rocprofd_queue_status_t why);
  // Handles come and go, but the queue behind them stays in the runtime's pool until shutdown.
  void ListCounted(hsa_queue_t* handle, hsa_agent_t gpu);
  // Fills `known`, and puts the queue in the catalog.
  void List(Known& known, hsa_queue_t* queue, hsa_agent_t gpu, TracedQueue* traced,
            rocprofd_queue_status_t status);
  hsa_status_t Destroy(hsa_queue_t* queue);
  void Unlist(const hsa_queue_t* queue, const Known& known);

  static HandleMap<TracedQueue> traced_by_handle_;
  const Devices& devices_;
  CodeObjects& code_objects_;
  AppSignals& signals_;
  Catalog& catalog_;
  const bool paced_;

  std::mutex mutex_;  // Among the application's threads only.
  std::unordered_map<const hsa_queue_t*, Known> known_;
  std::unordered_map<uint64_t, Known> counted_by_id_;
  std::deque<TracedQueue> pool_;
  std::vector<TracedQueue*> spare_;
  std::atomic<TracedQueue*> first_in_pool_ = nullptr;  // The harvester's way through it.
};

}  // namespace rocprofd::agent
