#include "client/activity/known_work.h"

#include <algorithm>

namespace rocprofd::activity {

std::string_view NameOf(Depth depth) {
  constexpr std::string_view kNames[] = {"none", "outside", "watch", "trace"};
  return kNames[static_cast<size_t>(depth)];
}

Depth DepthOf(const v1::ProcessActivity& process) {
  if (process.has_work()) return Depth::kTrace;
  if (!process.has_watch()) return Depth::kNone;
  return process.watch().from_outside() ? Depth::kOutside : Depth::kWatch;
}

KnownWork::KnownWork(const v1::ProcessActivity& process)
    : work(process.work()),
      uses_watch(process.has_watch() && (!work.traced_from_start() || !work.unseen().empty())),
      has_used_gpu(work.last_end_ns() != 0 || !work.queues().empty() ||
                   work.copies_in_flight() != 0 || !work.unseen().empty()),
      still_since_ns(std::max(work.last_end_ns(), work.oldest_copy_ns())) {
  for (const v1::QueueActivity& queue : work.queues())
    still_since_ns = std::max(still_since_ns, queue.since_ns());
  moved_after_ns = still_since_ns;
  // Of an ended process that was not traced, the daemon knows only how many queues it had and how
  // it ended. One that ended badly is taken to have used a GPU.
  if (process.has_ending() && !process.has_work()) {
    has_used_gpu = process.process().queues() != 0 ||
                   !(process.ending().exec() || process.ending().has_exit_status()) ||
                   process.ending().exit_status() != 0;
  }
  if (!uses_watch) return;
  for (const v1::WatchedQueue& watched : process.watch().queues()) {
    if (watched.write_index() != 0) AddWatched(watched, process.has_work());
  }
  has_used_gpu |= process.watch().missed_queues() != 0;
  std::stable_sort(work.mutable_queues()->begin(), work.mutable_queues()->end(),
                   [](const v1::QueueActivity& a, const v1::QueueActivity& b) {
                     return a.since_ns() < b.since_ns();
                   });
}

void KnownWork::AddWatched(const v1::WatchedQueue& watched, bool is_traced) {
  has_used_gpu = true;
  still_since_ns = std::max(still_since_ns, watched.since_ns());
  moved_after_ns = std::max(moved_after_ns, watched.moved_after_ns());
  if (watched.state() == v1::WatchedQueue::STATE_EMPTY) return;
  const auto traced =
      std::ranges::find(*work.mutable_queues(), watched.queue_id(), &v1::QueueActivity::queue_id);
  const bool is_known = is_traced && traced != work.mutable_queues()->end();
  // Tracing describes the queue, unless the queue stopped before tracing began. Then the traced
  // dispatches wait behind older work, which only watching sees.
  if (is_known && watched.since_ns() >= work.traced_since_ns()) return;
  v1::QueueActivity& queue = is_known ? *traced : *work.add_queues();
  queue.set_gpu_id(watched.gpu_id());
  queue.set_queue_id(watched.queue_id());
  queue.set_in_flight(watched.in_flight());
  queue.set_kernel(watched.kernel());
  queue.set_blocked(watched.state() == v1::WatchedQueue::STATE_BLOCKED);
  queue.set_since_ns(watched.since_ns());
  sources_[watched.queue_id()] = &watched;
}

const v1::WatchedQueue* KnownWork::SourceOf(const v1::QueueActivity& queue) const {
  const auto found = sources_.find(queue.queue_id());
  return found != sources_.end() ? found->second : nullptr;
}

}  // namespace rocprofd::activity
