// Ties a capture's collectives to their kernels, and matches them across ranks. A report or an
// export owns one, on its own thread.
//
// A collective's kernel waits for the other ranks. So the shortest kernel among the ranks gives the
// time of the transfer, and its rank came last. Whatever longer another rank's kernel took is
// waiting. This comparison needs no common clock.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string_view>
#include <vector>

#include "client/analysis/capture_view.h"

namespace rocprofd::analysis {

// One rank's kernel, with the operation or the group of operations that it carries.
struct CollectiveKernel {
  // Returns 10^9 bytes a second, over the transfer if that is known and otherwise over the kernel's
  // own time.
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

  // The id is 0, and the fields below are unset, if the capture has no times for the kernel.
  uint64_t dispatch_id = 0;
  uint32_t gpu_id = 0;
  TimeSpan time;
  // How long its process computed on that GPU meanwhile. Copies do not count.
  uint64_t overlap_ns = 0;
  // The last two fields are set only if the operation waits for all ranks, and the capture has two
  // or more of those.
  std::optional<uint64_t> transfer_ns;
  const Process* last_to_arrive = nullptr;
};

// Maps the `launch_id` of a process's operations to their kernel.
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
  // How many of the kernels could be matched with another rank's, and how their time divides.
  uint64_t matched = 0;
  uint64_t transfer_ns = 0;
  uint64_t waiting_ns = 0;
  bool lacks_ranks = false;  // If so, some waiting may pass for transfer.
  // The process that caused most of the waiting, if one did, and its share of that.
  const Process* late = nullptr;
  double late_share = 0;
};

class Collectives {
 public:
  // Skips the processes that recorded no collectives, unless `without_calls` asks for the kernels
  // that are known as collectives by their names alone.
  static absl::StatusOr<Collectives> Read(CaptureView& view, bool without_calls = false);

  // The totals are sorted with the longest first.
  const std::vector<CollectiveTotal>& totals() const { return totals_; }
  // Reads one process's kernels again, since those of all ranks would not fit in memory.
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
