#include "agent-lib/hsa/queues.h"

#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/log.h"

namespace rocprofd::agent {
namespace {

using InterceptRegister = hsa_status_t (*)(hsa_queue_t*, decltype(&TracedQueue::OnPackets), void*);

uint64_t HandleOf(const hsa_queue_t* queue) { return reinterpret_cast<uint64_t>(queue); }

}  // namespace

constinit HandleMap<TracedQueue> Queues::traced_by_handle_;

bool Queues::Harvest() {
  bool busy = false;
  for (TracedQueue* queue = first_in_pool_; queue != nullptr; queue = queue->next) {
    busy |= queue->tracker().Harvest();
  }
  return busy;
}

void Queues::ListBlocked(abi::BlockedQueues& blocked) {
  abi::BlockedQueue* next = std::begin(blocked.queues);
  for (TracedQueue* queue = first_in_pool_; queue != nullptr && next != std::end(blocked.queues);
       queue = queue->next) {
    if (const std::optional<uint64_t> since = queue->tracker().BlockedSince()) {
      *next++ = {queue->gpu_id(), queue->queue_id(), *since};
    }
  }
}

void Queues::OnShutDown() {
  const std::lock_guard lock(mutex_);
  for (const auto& [queue, known] : known_) Unlist(queue, known);
  known_.clear();
  for (const auto& [id, known] : counted_by_id_) Unlist(nullptr, known);
  counted_by_id_.clear();
  for (TracedQueue& queue : pool_) {
    queue.tracker().Close();
    queue.tracker().DestroySignals();
  }
}

bool Queues::Trace(hsa_queue_t* queue, hsa_agent_t gpu) {
  const std::lock_guard lock(mutex_);
  if (known_.contains(queue)) return true;
  if (spare_.empty()) {
    TracedQueue& added = pool_.emplace_back(devices_, code_objects_, signals_, paced_);
    added.next = first_in_pool_;
    first_in_pool_ = &added;
    spare_.push_back(&added);
  }
  TracedQueue* traced = spare_.back();
  const uint64_t doorbell = queue->doorbell_signal.handle;
  if (!traced_by_handle_.Insert(HandleOf(queue), traced) ||
      !traced_by_handle_.Insert(doorbell, traced) ||
      NEXT_AS(InterceptRegister, hsa_amd_queue_intercept_register)(queue, TracedQueue::OnPackets,
                                                                   traced) != HSA_STATUS_SUCCESS) {
    traced_by_handle_.Erase(HandleOf(queue));
    traced_by_handle_.Erase(doorbell);
    return false;
  }
  spare_.pop_back();
  traced->Open(queue, devices_.Of(gpu));
  // Now, since firmware may not notice a later change.
  NEXT(hsa_amd_profiling_set_profiler_enabled)(queue, 1);
  Guarded([&] { List(known_[queue], queue, gpu, traced, ROCPROFD_QUEUE_TRACED); });
  return true;
}

void Queues::ListUntraced(hsa_queue_t* queue, hsa_agent_t gpu, rocprofd_queue_status_t why) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = known_.try_emplace(queue);
  if (is_new) {
    List(entry->second, queue, gpu, nullptr, why);
  } else if (why == ROCPROFD_QUEUE_UNTRACED_COOPERATIVE) {
    ++entry->second.references;
  }
}

void Queues::ListCounted(hsa_queue_t* handle, hsa_agent_t gpu) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = counted_by_id_.try_emplace(handle->id);
  if (is_new) List(entry->second, handle, gpu, nullptr, ROCPROFD_QUEUE_UNTRACED_REFUSED);
}

void Queues::List(Known& known, hsa_queue_t* queue, hsa_agent_t gpu, TracedQueue* traced,
                  rocprofd_queue_status_t status) {
  rocprofd_queue_t record{
      .record = CatalogHeader<rocprofd_queue_t>(ROCPROFD_KIND_QUEUE, ROCPROFD_CREATED),
      .queue_id = static_cast<uint32_t>(queue->id),
      .gpu_id = devices_.Of(gpu).gpu_id,
      .packets = queue->size};
  record.record.status = status;
  known = {record, 0, traced, queue->doorbell_signal.handle};
  catalog_.CountQueue(traced != nullptr, +1);
  std::string bytes;
  Catalog::Serialize(record.record, {}, bytes);
  known.catalog_handle = catalog_.Add(std::move(bytes));
}

hsa_status_t Queues::Destroy(hsa_queue_t* queue) {
  TracedQueue* traced = nullptr;
  // First, since another thread's new queue may get the same address at once.
  Guarded([&] {
    const std::lock_guard lock(mutex_);
    const auto found = known_.find(queue);
    if (found == known_.end() || --found->second.references > 0) return;
    const auto node = known_.extract(found);
    traced = node.mapped().traced;
    Unlist(queue, node.mapped());
  });
  const hsa_status_t status = NEXT(hsa_queue_destroy)(queue);
  if (traced == nullptr) return status;
  traced->tracker().Close();
  Guarded([&] {
    const std::lock_guard lock(mutex_);
    spare_.push_back(traced);
  });
  return status;
}

void Queues::Unlist(const hsa_queue_t* queue, const Known& known) {
  if (known.traced != nullptr) {
    if (QueuePacer* pacer = known.traced->pacer()) pacer->Close();
    traced_by_handle_.Erase(HandleOf(queue));
    traced_by_handle_.Erase(known.doorbell);
  }
  catalog_.CountQueue(known.traced != nullptr, -1);
  catalog_.Remove(known.catalog_handle, known.record);
}

}  // namespace rocprofd::agent
