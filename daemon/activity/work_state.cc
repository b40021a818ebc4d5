#include "daemon/activity/work_state.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "capture/copies.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxQueues = 4096;
constexpr size_t kMaxListedQueues = 64;
constexpr size_t kMaxListedRanges = 16;
// Ranges that a program leaves open must not take the room of its dispatches.
constexpr size_t kMaxBytesOfRanges = 16 << 20;

template <typename Map>
size_t BytesOf(const Map& map) {
  return map.capacity() * (sizeof(typename Map::value_type) + 1);
}

bool HasTimes(const abi::Completion& completion) {
  return completion.status == ROCPROFD_WORK_DONE && completion.start_ns != 0 &&
         completion.start_ns <= completion.end_ns;
}

}  // namespace

// A map that has been large keeps its room, so a full state goes on working within it.
template <typename Map>
bool WorkState::HasRoom(const Map& map) {
  const bool has_room = !full_ || map.size() < map.capacity() / 2;
  dropped_ += !has_room;
  return has_room;
}

void WorkState::OnCatalog(const rocprofd_record_t& record) {
  const bool destroyed = record.operation == ROCPROFD_DESTROYED;
  if (record.kind == ROCPROFD_KIND_KERNEL_SYMBOL && !destroyed && !full_) {
    kernels_.AddSymbol(abi::As<rocprofd_kernel_symbol_t>(record));
  } else if (record.kind == ROCPROFD_KIND_CODE_OBJECT && destroyed) {
    unloaded_.push_back(abi::As<rocprofd_code_object_t>(record).code_object_id);
    if (unloaded_.size() <= kUnloadedKept) return;
    kernels_.Unload(unloaded_.front());
    unloaded_.pop_front();
  } else if (record.kind == ROCPROFD_KIND_QUEUE) {
    if (queues_.size() >= kMaxQueues) ForgetDestroyedQueues();
    if (queues_.size() >= kMaxQueues) return;
    queues_[abi::As<rocprofd_queue_t>(record).queue_id].destroyed = destroyed;
  }
}

void WorkState::OnEvent(const rocprofd_record_t& record) {
  // The agent cannot follow it to its end, but it shows that the process is moving.
  if (record.status == ROCPROFD_WORK_UNTIMED) {
    last_end_ns_ = std::max(last_end_ns_, record.start_ns);
  }
  if (record.status != ROCPROFD_WORK_IN_FLIGHT) return;
  if (record.kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
    const auto& dispatch = abi::As<rocprofd_dispatch_t>(record);
    if (!HasRoom(dispatches_)) return;
    dispatches_[dispatch.work.id] = {record.start_ns, dispatch.gpu_id, dispatch.queue_id,
                                     dispatch.kernel_id};
  } else if (record.kind == ROCPROFD_KIND_MEMORY_COPY && !capture::IsCopyByKernel(record)) {
    if (HasRoom(copies_)) copies_[abi::As<rocprofd_work_t>(record).id] = record.start_ns;
  } else if (record.kind == ROCPROFD_KIND_MARKER) {
    if (full_ || ranges_.size() * sizeof(Range) + text_bytes_ > kMaxBytesOfRanges)
      return OnDrops(record.kind, 1);
    const uint64_t id = abi::As<rocprofd_marker_t>(record).id;
    EndRange(id);
    const std::string_view text = abi::DataOf(record).substr(0, abi::kMaxMarkerBytes);
    ranges_[id] = {record.start_ns, record.thread_id, std::string(text)};
    text_bytes_ += text.size();
  }
}

void WorkState::OnCompletions(std::span<const abi::Completion> completions) {
  const uint64_t now_ns = completions.empty() ? 0 : abi::BoottimeNs();
  for (const abi::Completion& completion : completions) {
    if (completion.operation == ROCPROFD_KIND_MARKER) {
      EndRange(completion.correlation_id);
      continue;
    }
    const uint64_t end_ns = HasTimes(completion) ? std::min(completion.end_ns, now_ns) : now_ns;
    last_end_ns_ = std::max(last_end_ns_, end_ns);
    if (completion.operation == ROCPROFD_KIND_KERNEL_DISPATCH) EndDispatch(completion, end_ns);
    if (completion.operation == ROCPROFD_KIND_MEMORY_COPY) copies_.erase(completion.correlation_id);
  }
}

void WorkState::EndDispatch(const abi::Completion& completion, uint64_t end_ns) {
  const auto found = dispatches_.find(completion.correlation_id);
  if (found == dispatches_.end()) return;
  const Dispatch dispatch = found->second;
  dispatches_.erase(found);
  if (completion.status == ROCPROFD_WORK_COMPLETION_NOT_SEEN) return;
  if (const auto queue = queues_.find(dispatch.queue_id); queue != queues_.end()) {
    queue->second.last_end_ns = std::max(queue->second.last_end_ns, end_ns);
  }
  kernels_.Count(dispatch.gpu_id, dispatch.kernel_id,
                 HasTimes(completion) ? completion.end_ns - completion.start_ns : 0);
  if (end_ns < last_kernel_end_ns_) return;
  last_kernel_ = dispatch;
  last_kernel_end_ns_ = end_ns;
}

void WorkState::EndRange(uint64_t id) {
  if (const auto ended = ranges_.extract(id)) text_bytes_ -= ended.mapped().text.size();
}

void WorkState::OnDrops(unsigned kind, uint64_t count) {
  dropped_ += count;
  if (kind != abi::kDroppedRangeEnds) return;
  // Any of them may have ended.
  ranges_.clear();
  text_bytes_ = 0;
}

void WorkState::ForgetWorkInFlight() {
  dropped_ += dispatches_.size() + copies_.size();
  dispatches_.clear();
  copies_.clear();
}

// With the dispatches whose Completions found the ring full.
void WorkState::ForgetDestroyedQueues() {
  if (std::ranges::none_of(queues_, [](const auto& queue) { return queue.second.destroyed; })) {
    return;
  }
  absl::erase_if(dispatches_, [&](const auto& dispatch) {
    const auto queue = queues_.find(dispatch.second.queue_id);
    return queue != queues_.end() && queue->second.destroyed;
  });
  absl::erase_if(queues_, [](const auto& queue) { return queue.second.destroyed; });
}

void WorkState::Shrink() {
  ForgetDestroyedQueues();
  std::vector<uint32_t> named;
  for (const Backlog& backlog : Backlogs({})) named.push_back(backlog.first.kernel_id);
  if (last_kernel_) named.push_back(last_kernel_->kernel_id);
  kernels_.KeepOnly(named);
  dispatches_.rehash(0);
  copies_.rehash(0);
  ranges_.rehash(0);
}

std::vector<WorkState::Backlog> WorkState::Backlogs(
    std::span<const abi::BlockedQueue> blocked) const {
  absl::flat_hash_map<uint32_t, Backlog> by_queue;
  for (const auto& [id, dispatch] : dispatches_) {
    Backlog& backlog = by_queue[dispatch.queue_id];
    ++backlog.dispatches;
    if (id > backlog.first_id) continue;
    backlog.first_id = id;
    backlog.first = dispatch;
    backlog.since_ns = dispatch.submit_ns;
  }
  for (const abi::BlockedQueue& queue : blocked) {
    Backlog& backlog = by_queue[queue.queue_id];
    backlog.first.gpu_id = queue.gpu_id;
    backlog.first.queue_id = queue.queue_id;
    backlog.blocked = true;
    backlog.since_ns = queue.submitted;
  }
  std::vector<Backlog> backlogs;
  for (auto& [queue_id, backlog] : by_queue) {
    if (const auto queue = queues_.find(queue_id); queue != queues_.end()) {
      if (queue->second.destroyed) continue;
      backlog.since_ns = std::max(backlog.since_ns, queue->second.last_end_ns);
    }
    backlogs.push_back(backlog);
  }
  std::ranges::sort(backlogs, {}, [](const Backlog& backlog) {
    return std::pair(backlog.since_ns, backlog.first.queue_id);
  });
  return backlogs;
}

std::optional<uint64_t> WorkState::LongestWaitSinceNs() const {
  const std::vector<Backlog> backlogs = Backlogs({});
  return backlogs.empty() ? std::nullopt : std::optional(backlogs.front().since_ns);
}

v1::Work WorkState::Describe(std::span<const abi::BlockedQueue> blocked, size_t max_kernels) const {
  v1::Work work;
  work.set_last_end_ns(last_end_ns_);
  work.set_dropped(dropped_);
  if (last_kernel_) {
    v1::EndedKernel& last = *work.mutable_last_kernel();
    last.set_name(kernels_.NameOf(last_kernel_->kernel_id));
    last.set_gpu_id(last_kernel_->gpu_id);
    last.set_end_ns(last_kernel_end_ns_);
  }
  const std::vector<Backlog> backlogs = Backlogs(blocked);
  for (const Backlog& backlog :
       std::span(backlogs).first(std::min(backlogs.size(), kMaxListedQueues))) {
    v1::QueueActivity& queue = *work.add_queues();
    queue.set_gpu_id(backlog.first.gpu_id);
    queue.set_queue_id(backlog.first.queue_id);
    queue.set_in_flight(backlog.dispatches);
    if (backlog.dispatches != 0) queue.set_kernel(kernels_.NameOf(backlog.first.kernel_id));
    queue.set_blocked(backlog.blocked);
    queue.set_since_ns(backlog.since_ns);
  }
  work.set_copies_in_flight(copies_.size());
  for (const auto& [id, submit_ns] : copies_) {
    if (work.oldest_copy_ns() == 0 || submit_ns < work.oldest_copy_ns()) {
      work.set_oldest_copy_ns(submit_ns);
    }
  }
  DescribeRanges(work);
  for (v1::KernelTime& gpu : kernels_.Gpus()) *work.add_gpus() = std::move(gpu);
  for (v1::KernelTime& kernel : kernels_.Longest(max_kernels)) {
    *work.add_kernels() = std::move(kernel);
  }
  return work;
}

void WorkState::DescribeRanges(v1::Work& work) const {
  std::vector<std::pair<uint64_t, uint64_t>> starts_and_ids;
  starts_and_ids.reserve(ranges_.size());
  for (const auto& [id, range] : ranges_) starts_and_ids.emplace_back(range.start_ns, id);
  std::ranges::sort(starts_and_ids);
  const size_t listed = std::min(starts_and_ids.size(), kMaxListedRanges);
  for (const auto& [start_ns, id] : std::span(starts_and_ids).last(listed)) {
    const Range& range = ranges_.at(id);
    v1::OpenMarker& marker = *work.add_open_markers();
    marker.set_text(ValidUtf8(range.text));
    marker.set_thread_id(range.thread_id);
    marker.set_start_ns(start_ns);
  }
}

size_t WorkState::bytes() const {
  return kernels_.bytes() + BytesOf(dispatches_) + BytesOf(copies_) + BytesOf(ranges_) +
         text_bytes_ + BytesOf(queues_);
}

}  // namespace rocprofd::daemon
