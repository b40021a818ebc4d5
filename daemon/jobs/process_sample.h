// What job summaries need to know of one process at one moment. The event loop's thread makes it,
// and the summaries' queue of the workers reads it.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "daemon/host/identity.h"
#include "daemon/process/progress.h"
#include "rocprofd/v1/activity.pb.h"

namespace rocprofd::daemon {

class Process;

struct ProcessSample {
  // The totals of the kernels that it has run on one GPU.
  struct Work {
    uint64_t busy_ns = 0;
    // For how long a dispatch has been in flight since the last one ended.
    uint64_t in_flight_ns = 0;
  };

  static ProcessSample Of(const Process& process, uint64_t now_ns);

  std::shared_ptr<const ProcessIdentity> identity;
  uint64_t key = 0;
  uint64_t met_ns = 0;

  // Whether the daemon is told of all its dispatches.
  bool is_traced = false;
  // When the totals began. They start again when tracing does.
  uint64_t counted_since_ns = 0;
  // How many records were dropped, or had no times.
  uint64_t losses = 0;
  std::map<uint32_t, Work> work;     // By the driver's id for the GPU.
  std::vector<KernelTotal> kernels;  // Only the longest are listed.

  // Where a process without an agent has been seen with queues.
  std::vector<uint32_t> queue_gpu_ids;
  // It is read on the worker, and absent if the driver no longer knows the process.
  std::optional<std::vector<v1::GpuHolding>> holdings;

  std::optional<v1::Ending> ending;
  std::optional<v1::Death> death;
  // It is ending, and a later sample may tell how.
  bool awaits_cause = false;
};

}  // namespace rocprofd::daemon
