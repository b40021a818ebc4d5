#pragma once

#include <absl/container/flat_hash_map.h>

#include <vector>

#include "client/analysis/report.h"

namespace rocprofd::analysis {

// Follows the kernels of each GPU, from all processes, to find busy time, gaps and latency.
class GpuActivity {
 public:
  GpuActivity(CaptureView& view, const ReportOptions& options, Report& report)
      : view_(view), options_(options), report_(report) {}

  // Takes timed dispatches in the order of BeganAt() on each GPU. `total` is that of the kernel's
  // name.
  void Add(const Process& process, const rocprofd_dispatch_t& dispatch, NameId name, Total& total);

  // Completes the report's gpus, gaps and latencies.
  void Finish();

  // The part of one process in the GPUs' busy time, if the options ask for ranks.
  std::vector<GpuUse> UseBy(const Process& process) const;

 private:
  struct Run {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t submit_ns;
    const Process* process;
    Total* total;
    NameId name;
    uint32_t thread_id;
  };

  struct Device {
    uint32_t gpu_id = 0;
    const v1::Gpu* gpu = nullptr;
    BusyTime time;
    absl::flat_hash_map<const Process*, BusyTime> time_by_process;
    NameId last_to_end = 0;
    // Kernels that a later submission may yet start before.
    std::vector<Run> pending;
    size_t next_flush = 0;
  };

  Device& DeviceOf(const Process& process, uint32_t gpu_id);
  void Flush(Device& device, uint64_t now_ns);
  void Count(Device& device, const Run& run);
  void KeepGap(const Device& device, const Run& next, uint64_t idle_ns);

  CaptureView& view_;
  const ReportOptions options_;
  Report& report_;
  absl::flat_hash_map<uint32_t, Device> devices_;  // By gpu_id.
  uint64_t shortest_gap_ns_ = 0;                   // Of a full list.
  Device* recent_ = nullptr;                       // Saves hashing for nearly every kernel.
};

}  // namespace rocprofd::analysis
