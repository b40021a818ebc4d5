#include "agent-lib/hsa/queues/queues.h"

#include <unistd.h>

#include <algorithm>

#include "agent-lib/core/guarded.h"
#include "agent-lib/hsa/dispatch_table.h"

namespace rocprofd::agent {
namespace {

// A producer is in the way for nanoseconds, unless it has lost its core. The daemon waits 2 s for
// us.
constexpr uint64_t kMaxSwitchNs = abi::kNsPerSecond;
constexpr useconds_t kRetryUs = 50;

}  // namespace

constinit HandleMap<TracedQueue> Queues::by_doorbell_;

void Queues::Add(hsa_queue_t* queue, hsa_agent_t gpu, Kind kind) {
  const Device& device = services_.devices.Of(gpu);
  if (device.gpu_id == 0) return;
  if (amd_signal_t& doorbell = RawSignal(queue->doorbell_signal);
      kind == Kind::kCounted && doorbell.kind != AMD_SIGNAL_KIND_USER) {
    queue = &doorbell.queue_ptr->hsa_queue;  // The handle is a copy, and may be freed.
  }
  bool added = false;
  Guarded([&] {
    const std::lock_guard lock(mutex_);
    added = AddLocked(queue, device, kind);
  });
  if (!added) OnUnknownQueue();
}

bool Queues::AddLocked(hsa_queue_t* queue, const Device& gpu, Kind kind) {
  if (has_shut_down_) return false;
  if (!std::exchange(has_had_queue_, true)) InstallLateHooks(services_.layout);
  if (const auto known = known_.find(queue); known != known_.end()) {
    known->second.references += kind != Kind::kCounted;
    return true;
  }
  TracedQueue& traced = TakeSpare(gpu);
  Known& known = known_[queue] = {&traced, queue->doorbell_signal};
  // An intercept queue's doorbell is an ordinary signal, with no hardware behind it.
  traced.is_intercepted =
      kind != Kind::kSdma && RawSignal(queue->doorbell_signal).kind == AMD_SIGNAL_KIND_USER;
  rocprofd_queue_status_t status = ROCPROFD_QUEUE_TRACED;
  using Place = PacketRecorder::Place;
  if (kind == Kind::kSdma) {
    status = ROCPROFD_QUEUE_UNTRACED_SDMA;
    traced.plain.OpenUntraceable(queue, tracing_, abi::Unseen::kCopies);
  } else if (!traced.is_intercepted) {
    traced.recorder.Open(queue, Place::kRing);
    traced.plain.Open(queue, tracing_);
  } else if (!traced.intercepted.Open(
                 queue, kind == Kind::kIntercept ? Place::kBelowTools : Place::kAboveATool)) {
    status = ROCPROFD_QUEUE_UNTRACED_REFUSED;
    traced.is_intercepted = false;
    traced.plain.OpenUntraceable(queue, tracing_, abi::Unseen::kUntracedQueue);
  }
  // Profiling is enabled now, since firmware may not notice a later change.
  if (status == ROCPROFD_QUEUE_TRACED) NEXT(hsa_amd_profiling_set_profiler_enabled)(queue, 1);
  List(known, *queue, status);
  return by_doorbell_.Insert(queue->doorbell_signal.handle, &traced);
}

// A spare is reused only on its own GPU, since its last queue's Completions may still wait for room
// and need that GPU's clock.
TracedQueue& Queues::TakeSpare(const Device& gpu) {
  const auto spare =
      std::ranges::find(spare_, &gpu, [](TracedQueue* queue) { return &queue->recorder.gpu(); });
  if (spare != spare_.end()) {
    TracedQueue& taken = **spare;
    spare_.erase(spare);
    return taken;
  }
  TracedQueue& added = pool_.emplace_back(services_, gpu);
  added.next = first_in_pool_;
  first_in_pool_ = &added;
  return added;
}

void Queues::List(Known& known, const hsa_queue_t& queue, rocprofd_queue_status_t status) {
  known.record = {.record = CatalogHeader<rocprofd_queue_t>(ROCPROFD_KIND_QUEUE, ROCPROFD_CREATED),
                  .queue_id = static_cast<uint32_t>(queue.id),
                  .gpu_id = known.traced->recorder.gpu().gpu_id,
                  .packets = status == ROCPROFD_QUEUE_UNTRACED_SDMA ? 0 : queue.size};
  known.record.record.status = status;
  known.is_counted_untraced = status != ROCPROFD_QUEUE_TRACED;
  catalog_.CountQueue(!known.is_counted_untraced, +1);
  std::string bytes;
  Catalog::Serialize(known.record.record, {}, bytes);
  known.catalog_handle = catalog_.Add(std::move(bytes));
}

hsa_status_t Queues::Destroy(hsa_queue_t* queue, decltype(&hsa_queue_destroy) next) {
  TracedQueue* traced = nullptr;
  // The queue is forgotten first, since another thread's new queue may get the same address at
  // once.
  Guarded([&] {
    const std::lock_guard lock(mutex_);
    const auto found = known_.find(queue);
    if (found == known_.end() || --found->second.references > 0) return;
    auto node = known_.extract(found);
    traced = node.mapped().traced;
    Unlist(node.mapped());
  });
  const hsa_status_t status = next(queue);
  if (traced == nullptr) return status;
  traced->recorder.tracker().Close();
  Guarded([&] {
    const std::lock_guard lock(mutex_);
    spare_.push_back(traced);
  });
  return status;
}

void Queues::Unlist(Known& known) {
  TracedQueue& traced = *known.traced;
  if (!traced.is_intercepted) {
    traced.plain.Inspect(/*last=*/true);
    traced.plain.TryEndTracing();  // The runtime may keep the queue for others.
  }
  traced.recorder.tracker().ForgetQueue();
  ++removed_queues_;
  by_doorbell_.Erase(known.doorbell.handle);
  catalog_.CountQueue(!known.is_counted_untraced, -1);
  catalog_.Remove(known.catalog_handle, known.record);
}

void Queues::OnUnknownQueue() {
  has_unknown_queue_.store(true, std::memory_order_relaxed);
  if (g_probes.WantsPackets()) ReportUnseen(abi::Unseen::kUntracedQueue);
}

void Queues::SetTracing(bool tracing) {
  for (const uint64_t start_ns = abi::BoottimeNs();; usleep(kRetryUs)) {
    const bool last_try = abi::BoottimeNs() - start_ns > kMaxSwitchNs;
    if (TrySwitchAll(tracing, last_try) || last_try) return;
  }
}

// If a queue's index cannot be released now, its next doorbell releases it.
bool Queues::TrySwitchAll(bool tracing, bool last_try) {
  const std::lock_guard lock(mutex_);
  tracing_ = tracing;
  bool all_switched = true;
  for (auto& [queue, known] : known_) {
    if (known.traced->is_intercepted) continue;
    PlainQueue& plain = known.traced->plain;
    const WriteIndex::State state = plain.state();
    if (tracing ? state.traced() : !state.traced() && !state.held()) continue;
    if (tracing ? plain.TryBeginTracing() : plain.TryEndTracing()) continue;
    all_switched = false;
    if (tracing && last_try) plain.BeginTracingUnheld();
  }
  return all_switched;
}

bool Queues::Harvest(bool last_look) {
  bool busy = false;
  for (TracedQueue* queue = first_in_pool_; queue != nullptr; queue = queue->next) {
    busy |= queue->recorder.tracker().Harvest();
  }
  const std::lock_guard lock(mutex_);
  if (tracing_ && has_unknown_queue_) ReportUnseen(abi::Unseen::kUntracedQueue);
  for (auto& [queue, known] : known_) {
    if (known.traced->is_intercepted) continue;
    known.traced->plain.Inspect(last_look);
    if (known.traced->plain.is_untraceable() && !std::exchange(known.is_counted_untraced, true)) {
      catalog_.CountQueue(/*traced=*/false, +1);
      catalog_.CountQueue(/*traced=*/true, -1);
    }
  }
  return busy;
}

void Queues::ListBlocked(abi::BlockedQueues& blocked) {
  const std::lock_guard lock(mutex_);
  abi::BlockedQueue* next = std::begin(blocked.queues);
  for (const auto& [queue, known] : known_) {
    const std::optional<uint64_t> since = known.traced->recorder.tracker().BlockedSince();
    if (!since || next == std::end(blocked.queues)) continue;
    *next++ = {known.record.gpu_id, known.record.queue_id, *since};
  }
}

// Returns null if the GPU's own AQL queue is unknown. An intercept queue always looks empty, which
// is true only until it is first used.
const hsa_queue_t* Queues::QueueToWatch(const hsa_queue_t* queue, const Known& known) {
  if (known.record.record.status != ROCPROFD_QUEUE_TRACED) return nullptr;
  const InterceptedQueue& intercepted = known.traced->intercepted;
  return known.traced->is_intercepted && intercepted.was_used() ? intercepted.hardware_queue()
                                                                : queue;
}

void Queues::Watch() {
  const std::lock_guard lock(mutex_);
  for (auto& [queue, known] : known_) {
    if (const hsa_queue_t* watched = QueueToWatch(queue, known)) known.watch.Look(*watched);
  }
}

uint32_t Queues::View(bool thoroughly, std::vector<abi::QueueView>& views) {
  const std::lock_guard lock(mutex_);
  uint32_t missed = has_unknown_queue_;
  for (auto& [queue, known] : known_) {
    // Like the runtime's own SDMA queues, this one has only copies, which watching never sees.
    if (known.record.record.status == ROCPROFD_QUEUE_UNTRACED_SDMA) continue;
    const hsa_queue_t* watched = QueueToWatch(queue, known);
    abi::QueueView view{.gpu_id = known.record.gpu_id,
                        .queue_id = known.record.queue_id,
                        .is_intercepted = known.traced->is_intercepted};
    if (watched != nullptr && views.size() < abi::kMaxWatchedQueues &&
        known.watch.View(*watched, thoroughly, view)) {
      views.push_back(view);
    } else {
      ++missed;
    }
  }
  return missed;
}

void Queues::ReportInFlight() {
  for (TracedQueue* queue = first_in_pool_; queue != nullptr; queue = queue->next) {
    queue->recorder.tracker().ReportInFlight();
  }
}

uint64_t Queues::SubmissionStamp() {
  const std::lock_guard lock(mutex_);
  uint64_t stamp = removed_queues_ << 48;
  for (const auto& [queue, known] : known_)
    stamp += NEXT(hsa_queue_load_write_index_relaxed)(queue);
  return stamp;
}

void Queues::OnShutDown() {
  const std::lock_guard lock(mutex_);
  for (auto& [queue, known] : known_) Unlist(known);
  known_.clear();
  for (TracedQueue& queue : pool_) queue.recorder.tracker().ShutDown();
  has_shut_down_ = true;
}

}  // namespace rocprofd::agent
