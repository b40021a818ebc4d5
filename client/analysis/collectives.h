// Ties a capture's collectives to their kernels, and matches them across ranks. A report or an
// export owns one, on its own thread.
//
// A collective's kernel waits for the other ranks. So the shortest among the ranks is the time of
// the transfer, its rank came last, and the rest of each other's time is waiting. That needs no
// common clock.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string_view>
#include <vector>

#include "client/analysis/capture_view.h"

namespace rocprofd::analysis {

// One rank's kernel, with the operation or the group of operations that it carries.
struct CollectiveKernel {
  // In 10^9 bytes a second: over the transfer if that is known, and otherwise over its own time.
  double BusBandwidth() const;
  uint64_t waiting_ns() const { return transfer_ns ? time.length_ns() - *transfer_ns : 0; }

  // "AllReduce"; "SendRecv" or "Group" for a mixture; or the kernel's name if it has no call.
  std::string_view name;
  uint32_t operations = 0;  // 0 if it has no call.
  uint64_t communicator = 0;
  uint64_t sequence = 0;  // Of its first collective, or else of its first send or receive.
  uint32_t rank = 0;
  uint32_t ranks = 0;
  uint8_t data_type = 0;
  uint64_t bytes = 0;  // With sends and receives, only the larger direction counts.
  double bus_bytes = 0;
  bool waits_for_all = false;

  uint64_t dispatch_id = 0;  // 0 if the capture has no times for it. The rest is then unset.
  uint32_t gpu_id = 0;
  TimeSpan time;
  uint64_t overlap_ns = 0;  // In which its process computed on its GPU. Copies do not count.
  // Both are unset unless it waits for all ranks, and the capture has two or more of them.
  std::optional<uint64_t> transfer_ns;
  const Process* last_to_arrive = nullptr;
};

// By the `launch_id` of their operations.
using CollectiveKernels = absl::flat_hash_map<uint64_t, CollectiveKernel>;

// The kernels of one operation, size and type. Times are summed over all ranks.
struct CollectiveTotal {
  double BusBandwidth() const;

  std::string_view name;
  bool has_calls = false;  // Otherwise only its name and its times are known.
  uint64_t bytes = 0;
  uint8_t data_type = 0;
  uint32_t ranks = 0;
  uint64_t kernels = 0;
  uint64_t total_ns = 0;
  uint64_t overlap_ns = 0;
  double bus_bytes = 0;
  // Of the kernels that could be matched with another rank's.
  uint64_t matched = 0;
  uint64_t transfer_ns = 0;
  uint64_t waiting_ns = 0;
  bool lacks_ranks = false;  // So some waiting may pass for transfer.
  // The process that caused most of the waiting, if one did, and its share of that.
  const Process* late = nullptr;
  double late_share = 0;
};

class Collectives {
 public:
  // It reads nothing of a process that has no collectives, unless it is to find `without_calls` the
  // kernels that only their names give away.
  static absl::StatusOr<Collectives> Read(CaptureView& view, bool without_calls = false);

  // The longest first.
  const std::vector<CollectiveTotal>& totals() const { return totals_; }
  // Reads them again, since those of all ranks would not fit in memory.
  absl::StatusOr<CollectiveKernels> KernelsOf(const Process& process) const;

 private:
  // One operation on all its ranks.
  struct Match {
    uint64_t shortest_ns = UINT64_MAX;
    uint64_t total_ns = 0;
    const Process* shortest = nullptr;
    uint32_t kernels = 0;
    uint32_t total = 0;  // Its place in `totals_`, until those are sorted.
  };

  explicit Collectives(CaptureView& view) : view_(&view) {}
  void SplitWaiting();

  CaptureView* view_;
  // By communicator and sequence number.
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, Match> matches_;
  std::vector<CollectiveTotal> totals_;
};

}  // namespace rocprofd::analysis
