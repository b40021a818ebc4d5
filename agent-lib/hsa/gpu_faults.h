// Hears of memory faults, resets and queues' errors before the program does, and then lets each
// take the course that it would have taken. The handlers run on the runtime's event thread.
#pragma once

#include <hsa/hsa.h>

#include "agent-lib/hsa/allocation_map.h"
#include "rocprofd/abi/gpu_fault.h"

namespace rocprofd::agent {

using QueueErrorCallback = void (*)(hsa_status_t, hsa_queue_t*, void*);
// Gives the gpu_id of a queue, or 0.
using GpuOfQueue = uint32_t (*)(const hsa_queue_t&);

struct FaultServices {
  AllocationMap* allocations = nullptr;
  GpuOfQueue gpu_of = nullptr;
  void (*report)(const abi::GpuFault&) = nullptr;
};

// Called inside hsa_init, so that the program's own handlers come later.
void InstallFaultHandler(FaultServices services);

// Returns what to give the runtime in place of a queue's error callback. It takes the same data. A
// null one stays null, since the runtime then uses a callback of its own that nobody else can call.
QueueErrorCallback Observed(QueueErrorCallback callback);
// Returns the callback that Observed() was given.
QueueErrorCallback Unobserved(QueueErrorCallback callback);

}  // namespace rocprofd::agent
