// The newest runtimes have two ways to get a queue without hsa_queue_create. Neither gives an
// intercept queue, so the agent only watches them, in order to list their queues as untraced.
#pragma once

#include <hsa/hsa.h>

#include "agent-lib/hsa/table_layout.h"

namespace rocprofd::agent {

// Called after the runtime has made the queue, on the thread that asked for it.
struct BypassListener {
  // By hsa_amd_queue_create. It ends with hsa_queue_destroy.
  void (*created)(hsa_queue_t* queue, hsa_agent_t gpu, hsa_queue_type32_t type);
  // By hsa_amd_counted_queue_acquire: a new handle to a queue of the runtime's pool.
  void (*acquired)(hsa_queue_t* handle, hsa_agent_t gpu);
};

// Hooks those of the two functions that the table is long enough to have.
void WatchBypassingQueues(const TableLayout& layout, BypassListener listener);

}  // namespace rocprofd::agent
