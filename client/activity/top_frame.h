// What `top` shows: the difference between two answers from each daemon.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "client/activity/process_status.h"

namespace rocprofd::activity {

// Of the kernels that ended between the two answers.
struct Load {
  uint64_t calls = 0;
  uint64_t total_ns = 0;
  double calls_per_second = 0;
  double share = 0;  // Of one GPU's time. Kernels that overlap take it past 1.

  void Add(const Load& other);
};

struct GpuRow {
  const NodeAnswer* node;
  const v1::Gpu* gpu;
  const v1::GpuUsage* usage;
  uint32_t processes = 0;  // That have a queue or VRAM there.
};

struct ProcessRow {
  // On all its GPUs.
  uint64_t VramBytes() const;

  ProcessStatus status;
  std::optional<Load> load;  // Absent until it has been traced for a whole interval.
};

// Over all the processes.
struct KernelRow {
  std::string_view name;
  Load load;
  uint32_t processes = 0;
};

// It points into the later answers.
struct TopFrame {
  std::span<const NodeAnswer> nodes;
  std::vector<GpuRow> gpus;
  std::vector<ProcessRow> processes;  // By job and rank, so that rows keep their places.
  std::vector<KernelRow> kernels;     // The busiest first.
};

// `before` is empty, or has the same hosts in the same order as `now`.
TopFrame MakeTopFrame(std::span<const NodeAnswer> before, std::span<const NodeAnswer> now);

}  // namespace rocprofd::activity
