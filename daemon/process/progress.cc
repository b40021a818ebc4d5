#include "daemon/process/progress.h"

#include <algorithm>

#include "rocprofd/abi/control.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxQueues = 4096;

}  // namespace

Progress::Progress(const v1::StoredProgress& stored, const Catalog& names)
    : traced_since_ns_(stored.traced_since_ns()),
      traced_from_start_(stored.traced_from_start()),
      last_dispatch_id_(stored.last_dispatch_id()),
      last_end_ns_(stored.last_end_ns()),
      last_kernel_end_ns_(stored.last_kernel_end_ns()) {
  for (const auto& [queue_id, end_ns] : stored.last_end_ns_of_queue()) NoteEndOn(queue_id, end_ns);
  if (last_kernel_end_ns_ == 0) return;
  last_kernel_ = FindTotal(stored.last_kernel_gpu_id(), stored.last_kernel_id());
  totals_[last_kernel_].name = names.FindKernel(stored.last_kernel_id());
}

v1::StoredProgress Progress::Store() const {
  v1::StoredProgress stored;
  stored.set_traced_since_ns(traced_since_ns_);
  stored.set_traced_from_start(traced_from_start_);
  stored.set_last_dispatch_id(last_dispatch_id_);
  stored.set_last_end_ns(last_end_ns_);
  if (const KernelTotal* kernel = last_kernel()) {
    stored.set_last_kernel_id(kernel->kernel_id);
    stored.set_last_kernel_gpu_id(kernel->gpu_id);
    stored.set_last_kernel_end_ns(last_kernel_end_ns_);
  }
  auto& of_queue = *stored.mutable_last_end_ns_of_queue();
  for (const auto& [queue_id, end_ns] : last_end_ns_of_queue_) of_queue[queue_id] = end_ns;
  of_queue[recent_queue_.first] = recent_queue_.second;
  return stored;
}

void Progress::OnFinished(const rocprofd_record_t& work, const Catalog& names, uint64_t now_ns) {
  if (work.status == ROCPROFD_WORK_COMPLETION_NOT_SEEN) return;
  // Work without times still shows that the process is moving.
  const bool is_timed = work.status == ROCPROFD_WORK_DONE;
  const uint64_t end_ns = is_timed ? std::min(work.end_ns, now_ns) : now_ns;
  last_end_ns_ = std::max(last_end_ns_, end_ns);
  if (work.kind != ROCPROFD_KIND_KERNEL_DISPATCH) return;

  const auto& dispatch = abi::As<rocprofd_dispatch_t>(work);
  NoteEndOn(dispatch.queue_id, end_ns);
  const uint32_t index = FindTotal(dispatch.gpu_id, dispatch.kernel_id);
  KernelTotal& total = totals_[index];
  if (!total.name) total.name = names.FindKernel(total.kernel_id);
  ++total.calls;
  total.ns += is_timed ? work.end_ns - work.start_ns : 0;
  if (!is_timed) {
    ++untimed_dispatches_;
  } else if (busy_times_.size() < abi::kMaxGpusPerProcess ||
             busy_times_.contains(dispatch.gpu_id)) {
    busy_times_[dispatch.gpu_id].Add(work.start_ns, end_ns);
  }
  if (end_ns < last_kernel_end_ns_) return;
  last_kernel_ = index;
  last_kernel_end_ns_ = end_ns;
}

void Progress::OnUnseenTime(uint64_t from_ns, uint64_t now_ns, bool has_old_work) {
  traced_from_start_ = false;
  if (has_old_work) return;
  traced_since_ns_ = now_ns;
  if (last_end_ns_ < from_ns) last_end_ns_ = 0;
}

uint64_t Progress::LastEndNsOf(uint32_t queue_id) const {
  if (queue_id == recent_queue_.first) return recent_queue_.second;
  const auto found = last_end_ns_of_queue_.find(queue_id);
  return found != last_end_ns_of_queue_.end() ? found->second : 0;
}

size_t Progress::bytes() const {
  size_t busy_bytes = 0;
  for (const auto& [gpu_id, busy] : busy_times_) busy_bytes += busy.bytes();
  return busy_bytes + totals_.capacity() * sizeof(KernelTotal) +
         (index_of_total_.capacity() + last_end_ns_of_queue_.capacity()) * 2 * sizeof(uint64_t);
}

uint32_t Progress::FindTotal(uint32_t gpu_id, uint32_t kernel_id) {
  const uint64_t key = uint64_t{gpu_id} << 32 | kernel_id;
  if (!totals_.empty() && totals_[last_kernel_].key() == key) return last_kernel_;
  if (const auto found = index_of_total_.find(key); found != index_of_total_.end())
    return found->second;
  KernelTotal total{.gpu_id = gpu_id, .kernel_id = kernel_id};
  if (totals_.size() >= kMaxKernels) total.kernel_id = KernelTotal::kOtherKernels;
  if (totals_.size() >= 2 * kMaxKernels) total.gpu_id = 0;  // The agent is making GPUs up.
  const auto [entry, is_new] = index_of_total_.try_emplace(total.key(), totals_.size());
  if (is_new) totals_.push_back(std::move(total));
  return entry->second;
}

void Progress::NoteEndOn(uint32_t queue_id, uint64_t end_ns) {
  if (queue_id != recent_queue_.first) {
    if (last_end_ns_of_queue_.size() >= kMaxQueues) {  // The longest idle queues go.
      std::vector<uint64_t> times;
      for (const auto& [id, time_ns] : last_end_ns_of_queue_) times.push_back(time_ns);
      const auto middle = times.begin() + times.size() / 2;
      std::ranges::nth_element(times, middle);
      absl::erase_if(last_end_ns_of_queue_, [&](const auto& one) { return one.second <= *middle; });
    }
    last_end_ns_of_queue_[recent_queue_.first] = recent_queue_.second;
    recent_queue_ = {queue_id, last_end_ns_of_queue_[queue_id]};
  }
  recent_queue_.second = std::max(recent_queue_.second, end_ns);
}

}  // namespace rocprofd::daemon
