// Works out one frame of `rocprofctl top` from the difference between two answers of each daemon.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "client/activity/process_status.h"

namespace rocprofd::activity {

// The load of the kernels that ended between the two answers.
struct Load {
  uint64_t calls = 0;
  uint64_t total_ns = 0;
  double calls_per_second = 0;
  double share = 0;  // The share of one GPU's time. Kernels that overlap take it past 1.

  void Add(const Load& other);
};

struct GpuRow {
  const NodeAnswer* node;
  const v1::Gpu* gpu;
  const v1::GpuUsage* usage;
  uint32_t processes = 0;  // How many processes have a queue or VRAM on the GPU.
};

struct ProcessRow {
  // Returns the sum over all the process's GPUs.
  uint64_t VramBytes() const;

  ProcessStatus status;
  std::optional<Load> load;  // A process has a load once it has been traced for a whole interval.
};

// One kernel's load, summed over all the processes.
struct KernelRow {
  std::string_view name;
  Load load;
  uint32_t processes = 0;
};

// A frame points into the later answers, which must outlive it.
struct TopFrame {
  std::span<const NodeAnswer> nodes;
  std::vector<GpuRow> gpus;
  // Processes are sorted by job and rank, so that rows keep their places.
  std::vector<ProcessRow> processes;
  std::vector<KernelRow> kernels;  // The busiest kernel comes first.
};

// `before` is empty, or has the same hosts in the same order as `now`.
TopFrame MakeTopFrame(std::span<const NodeAnswer> before, std::span<const NodeAnswer> now);

}  // namespace rocprofd::activity
