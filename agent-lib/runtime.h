// Puts together all that the agent knows of the HSA runtime, from one hsa_init to its
// hsa_shut_down. The Agent owns it, and calls it from those two functions and from its own thread.
#pragma once

#include <memory>
#include <string>

#include "agent-lib/hsa/allocation_map.h"
#include "agent-lib/hsa/app_signals.h"
#include "agent-lib/hsa/code_objects.h"
#include "agent-lib/hsa/copies/copies.h"
#include "agent-lib/hsa/devices.h"
#include "agent-lib/hsa/other_profilers.h"
#include "agent-lib/hsa/queues/queues.h"
#include "agent-lib/hsa/table_layout.h"
#include "agent-lib/sources/driver_events/driver_events.h"
#include "agent-lib/sources/lease/leased_gpus.h"
#include "agent-lib/sources/pc_sampling/kfd_sampler.h"

namespace rocprofd::agent {

struct Runtime {
  struct Listener {
    // The first two are called around the hsa_shut_down that is the last by the agent's count.
    void (*before_last_shut_down)();
    void (*after_last_shut_down)();
    // The program is likely to abort as soon as this returns.
    void (*on_gpu_fault)(const abi::GpuFault&);
  };

  // Reads the tables, makes a Runtime, and installs the hooks and wrappers.
  static std::unique_ptr<Runtime> Attach(const TableLayout& layout, std::string library,
                                         Catalog& catalog, CodeSender& code_sender,
                                         Listener listener);

  Runtime(const TableLayout& tables, std::string library_path, Catalog& catalog,
          CodeSender& code_sender);

  // Writes the Completions of work that has ended, and reports work that cannot be seen. Returns
  // true if any work was being watched. A `last_look` precedes an answer to the daemon, or the
  // process's end.
  bool Harvest(bool last_look);

  // Gives back all that we hold of the runtime's. Should that go on, its queues are unknown ones.
  void ShutDown();

  const TableLayout layout;
  const std::string library;
  OtherProfilers other_profilers;
  Devices devices;
  KfdSampler sampler{library, devices};
  DriverEvents driver_events{devices};
  AllocationMap allocations;
  AppSignals signals;
  CodeObjects code_objects;
  DispatchGates gates;
  Queues queues;
  Copies copies;
  QueuePool queue_pool;
  LeasedGpus leased_gpus;
};

}  // namespace rocprofd::agent
