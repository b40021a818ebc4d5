#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "daemon/activity/kernel_table.h"
#include "rocprofd/abi/activity.h"
#include "rocprofd/abi/shared_memory.h"
#include "rocprofd/v1/activity.pb.h"

namespace rocprofd::daemon {

// What one process's records add up to: the work in flight, the open ranges and each kernel's time.
// All that it is given is untrusted. A dispatch costs three look-ups and no allocation.
class WorkState {
 public:
  static constexpr size_t kUnloadedKept = 64;

  // While full, it counts whatever would need more memory as dropped.
  void set_full(bool full) { full_ = full; }

  void OnCatalog(const rocprofd_record_t& record);
  void OnEvent(const rocprofd_record_t& record);
  void OnCompletions(std::span<const abi::Completion> completions);
  void OnDrops(unsigned kind, uint64_t count);
  // Completions have been lost, so any work may have ended.
  void ForgetWorkInFlight();
  // The process has ended. Gives back what Describe() does not need.
  void Shrink();

  // `blocked` is what its agent has just said, if it has.
  v1::Work Describe(std::span<const abi::BlockedQueue> blocked, size_t max_kernels) const;

  const KernelTable& kernels() const { return kernels_; }
  uint64_t dropped() const { return dropped_; }
  size_t dispatches_in_flight() const { return dispatches_.size(); }
  size_t copies_in_flight() const { return copies_.size(); }
  // Since when the queue that has stood longest with a dispatch in flight has not moved.
  std::optional<uint64_t> LongestWaitSinceNs() const;
  size_t bytes() const;

 private:
  struct Dispatch {
    uint64_t submit_ns;
    uint32_t gpu_id;
    uint32_t queue_id;
    uint32_t kernel_id;
  };
  struct Range {
    uint64_t start_ns;
    uint32_t thread_id;
    std::string text;
  };
  struct Queue {
    uint64_t last_end_ns = 0;
    bool destroyed = false;
  };
  // A queue with something in flight.
  struct Backlog {
    uint64_t first_id = ~uint64_t{0};
    Dispatch first = {};
    uint64_t dispatches = 0;
    bool blocked = false;
    uint64_t since_ns = 0;
  };

  template <typename Map>
  bool HasRoom(const Map& map);
  void EndDispatch(const abi::Completion& completion, uint64_t end_ns);
  void EndRange(uint64_t id);
  void ForgetDestroyedQueues();
  // Longest wait first.
  std::vector<Backlog> Backlogs(std::span<const abi::BlockedQueue> blocked) const;
  void DescribeRanges(v1::Work& work) const;

  KernelTable kernels_;
  // These three are by id.
  absl::flat_hash_map<uint64_t, Dispatch> dispatches_;
  absl::flat_hash_map<uint64_t, uint64_t> copies_;  // When each was submitted.
  absl::flat_hash_map<uint64_t, Range> ranges_;
  size_t text_bytes_ = 0;
  absl::flat_hash_map<uint32_t, Queue> queues_;

  // Code objects that keep their names for now: a Completion can come after the unloading.
  std::deque<uint32_t> unloaded_;

  std::optional<Dispatch> last_kernel_;
  uint64_t last_kernel_end_ns_ = 0;
  uint64_t last_end_ns_ = 0;
  uint64_t dropped_ = 0;
  bool full_ = false;
};

}  // namespace rocprofd::daemon
