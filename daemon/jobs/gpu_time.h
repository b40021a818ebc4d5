// Divides one GPU's time and energy between two samples among the jobs that held it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "daemon/host/identity.h"

namespace rocprofd::daemon {

// Time that was held is neither busy nor idle if nothing tells which it was.
struct GpuTime {
  GpuTime& operator+=(const GpuTime& more);

  uint64_t held_ns = 0;
  uint64_t busy_ns = 0;
  uint64_t idle_ns = 0;
  std::optional<double> joules;
};

// One job on one GPU, between two samples.
struct GpuShare {
  std::shared_ptr<const ProcessIdentity> identity;  // It is that of one process of the job.
  uint32_t gpu_id = 0;
  uint64_t from_ns = 0;
  uint64_t until_ns = 0;
  // The job may have run kernels that `time.busy_ns` lacks.
  bool has_untraced_work = false;
  GpuTime time;
};

// What the driver says of a GPU between two samples.
struct GpuLoad {
  uint64_t elapsed_ns = 0;
  std::optional<double> busy_ratio;
  std::optional<double> watts;
};

// Each share comes with its time held and its traced busy time, and gets the rest. The load that no
// traced work explains goes to those with untraced work, by their time held.
void DivideGpu(const GpuLoad& load, std::span<GpuShare* const> shares);

}  // namespace rocprofd::daemon
