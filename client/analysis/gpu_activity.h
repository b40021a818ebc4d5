// Follows the kernels of each GPU, from all processes, to find busy time, gaps and latency. The
// report's builder owns one, on its own thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <utility>
#include <vector>

#include "client/analysis/blind_spots.h"
#include "client/analysis/report.h"

namespace rocprofd::analysis {

// No time counts as idle in which a kernel may have run that is absent or has no times.
class GpuActivity {
 public:
  // The report must have its options and its session.
  GpuActivity(CaptureView& view, const CodeLoads& loads, Report& report);

  // Takes timed dispatches in the order of BeganAt() on each GPU. `total` is that of the kernel's
  // name.
  void Add(const Process& process, const rocprofd_dispatch_t& dispatch, NameId name, Total& total);

  // Takes the dispatches without times, in the same order. Such a dispatch may have run at any time
  // from its submission until a later dispatch of its queue starts.
  void AddWithoutTimes(const Process& process, const rocprofd_dispatch_t& dispatch, NameId name);

  // Completes the report's gpus, idle time, gaps and latencies.
  absl::Status Finish();

  // The part of one process in the GPUs' busy time, if the options ask for ranks.
  std::vector<GpuUse> UseBy(const Process& process) const;

 private:
  // One dispatch on a GPU. A dispatch without times stands at its submission, and has no `total`.
  struct Run {
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t submit_ns;
    const Process* process;
    Total* total;
    NameId name;
    uint32_t thread_id;
    bool is_start_up = false;
    bool ends_untimed_work = false;
  };

  // A queue whose last dispatches have no times.
  struct UntimedQueue {
    uint64_t last_id = 0;
    // The busy time of the GPU, and of the process, when the queue's first dispatch in flight was
    // submitted.
    std::optional<BusyTime::Mark> in_flight, own_in_flight;
  };

  struct Device {
    uint32_t gpu_id = 0;
    const v1::Gpu* gpu = nullptr;
    BusyTime time;
    absl::flat_hash_map<const Process*, BusyTime> time_by_process;
    std::optional<BusyTime::Mark> steady_since;
    NameId last_to_end = 0;
    // Kernels that a later submission may yet start before.
    std::vector<Run> pending;
    size_t next_flush = 0;
    // A queue stays here, under its process and its id, until it has a timed dispatch again.
    absl::flat_hash_map<std::pair<const Process*, uint32_t>, UntimedQueue> untimed_queues;
    Run first = {};          // Whatever was launched first, with or without times.
    Run first_untimed = {};  // The run with which the present untimed work began.
  };

  Device& DeviceOf(const Process& process, uint32_t gpu_id);
  BusyTime MakeBusyTime(bool is_blind, Pauses pauses = {}) const;
  BusyTime& TimeOf(Device& device, const Process& process);
  [[gnu::noinline]] void BeginUntimedWork(Device& device, const Run& run);
  void Flush(Device& device, uint64_t now_ns);
  [[gnu::always_inline]] inline void Count(Device& device, const Run& run);
  [[gnu::always_inline]] inline void AddIdle(const Device& device, const Run& next, TimeSpan span,
                                             IdleCauses::Phase phase);
  [[gnu::noinline]] void KeepGap(const Device& device, const Run& next, TimeSpan span);
  void Finish(Device& device);

  CaptureView& view_;
  Report& report_;
  const BlindSpots blind_;
  IdleCauses causes_;
  // By process, how many more of its dispatches belong to its start-up.
  std::vector<int64_t> start_up_left_;
  absl::flat_hash_map<uint32_t, Device> devices_;  // By gpu_id.
  uint64_t shortest_gap_ns_ = 0;  // It stays 0 until the report's list of gaps is full.
  Device* recent_ = nullptr;      // Saves hashing for nearly every kernel.
};

}  // namespace rocprofd::analysis
