// What one process's finished work adds up to: when each queue last moved, and how often and how
// long each kernel has run. Its Process owns it, on the event loop's thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <vector>

#include "daemon/process/busy_time.h"
#include "daemon/process/catalog.h"
#include "rocprofd/v1/state.pb.h"

namespace rocprofd::daemon {

// The calls and the time of one kernel on one GPU.
struct KernelTotal {
  // Stands for all the kernels beyond Progress::kMaxKernels.
  static constexpr uint32_t kOtherKernels = ~uint32_t{0};

  uint64_t key() const { return uint64_t{gpu_id} << 32 | kernel_id; }
  std::string NameBy(KernelNamer& namer) const {
    return kernel_id == kOtherKernels ? "(other kernels)" : namer.NameOf(name);
  }

  uint32_t gpu_id = 0;
  uint32_t kernel_id = 0;
  NamePtr name;
  uint64_t calls = 0;
  uint64_t ns = 0;
};

class Progress {
 public:
  static constexpr size_t kMaxKernels = 8192;

  Progress() = default;
  explicit Progress(uint64_t traced_since_ns)
      : traced_since_ns_(traced_since_ns), counted_since_ns_(traced_since_ns) {}
  // The totals are not stored, since metrics would count them a second time.
  Progress(const v1::StoredProgress& stored, const Catalog& names);
  v1::StoredProgress Store() const;

  void OnSubmitted(const rocprofd_dispatch_t& dispatch) {
    last_dispatch_id_ = std::max(last_dispatch_id_, dispatch.work.id);
  }
  // `work` is a dispatch or a copy.
  void OnFinished(const rocprofd_record_t& work, const Catalog& names, uint64_t now_ns);
  // The process may have done anything before `now_ns`. If it `has_old_work` that has stood still
  // all that time, what is known of its earlier moves still matters.
  void OnUnseenTime(uint64_t from_ns, uint64_t now_ns, bool has_old_work);
  void set_traced_from_start() { traced_from_start_ = true; }

  uint64_t traced_since_ns() const { return traced_since_ns_; }
  bool traced_from_start() const { return traced_from_start_; }
  uint64_t last_dispatch_id() const { return last_dispatch_id_; }
  // Each time of a last end is 0 if nothing has ended.
  uint64_t last_end_ns() const { return last_end_ns_; }
  uint64_t LastEndNsOf(uint32_t queue_id) const;
  uint64_t last_kernel_end_ns() const { return last_kernel_end_ns_; }
  const KernelTotal* last_kernel() const {
    return last_kernel_end_ns_ != 0 ? &totals_[last_kernel_] : nullptr;
  }
  const std::vector<KernelTotal>& totals() const { return totals_; }
  // When the totals began, or 0 if that was at the daemon's start.
  uint64_t counted_since_ns() const { return counted_since_ns_; }
  // By the driver's id for the GPU.
  const std::map<uint32_t, BusyTime>& busy_times() const { return busy_times_; }
  uint64_t untimed_dispatches() const { return untimed_dispatches_; }
  size_t bytes() const;

 private:
  uint32_t FindTotal(uint32_t gpu_id, uint32_t kernel_id);
  void NoteEndOn(uint32_t queue_id, uint64_t end_ns);

  uint64_t traced_since_ns_ = 0;
  uint64_t counted_since_ns_ = 0;
  bool traced_from_start_ = false;
  uint64_t last_dispatch_id_ = 0;
  uint64_t last_end_ns_ = 0;
  uint32_t last_kernel_ = 0;  // An index into `totals_`.
  uint64_t last_kernel_end_ns_ = 0;
  std::map<uint32_t, BusyTime> busy_times_;
  uint64_t untimed_dispatches_ = 0;
  std::vector<KernelTotal> totals_;
  absl::flat_hash_map<uint64_t, uint32_t> index_of_total_;  // By KernelTotal::key().
  // The queue that moved last is kept apart, since the next end is mostly its own too.
  std::pair<uint32_t, uint64_t> recent_queue_;
  absl::flat_hash_map<uint32_t, uint64_t> last_end_ns_of_queue_;
};

}  // namespace rocprofd::daemon
