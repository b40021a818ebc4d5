#include "agent-lib/hsa/copies/copies.h"

#include <algorithm>
#include <vector>

#include "agent-lib/core/guarded.h"
#include "agent-lib/core/thread_state.h"
#include "agent-lib/hsa/dispatch_table.h"

namespace rocprofd::agent {
namespace {

// The instance whose hooks are installed.
constinit Copies* g_copies = nullptr;

using CopyOnEngine = hsa_status_t (*)(void*, hsa_agent_t, const void*, hsa_agent_t, size_t,
                                      uint32_t, const hsa_signal_t*, hsa_signal_t, uint32_t, bool);
using BatchCopy = hsa_status_t (*)(const CopyOperation*, uint32_t, uint32_t, const hsa_signal_t*);

// What all the records of one call share.
rocprofd_work_t DescribeCall() {
  rocprofd_record_t header = NewHeader<rocprofd_copy_t>(ROCPROFD_KIND_MEMORY_COPY, 0);
  header.start_ns = header.end_ns = g_probes.Now();
  header.correlation_id = CauseId();
  return {header, 0, header.start_ns, g_thread.hip_call, RecordedHandle(g_thread.hip_stream)};
}

// An engine's copy does not say whose default stream it is on, so its memory has to.
HipIds HipIdsOf(const Transfers& transfers) {
  uint32_t gpu_id = 0;
  for (const Transfers::Transfer& each : transfers.all()) {
    if (gpu_id == 0)
      gpu_id = each.destination_gpu_id != 0 ? each.destination_gpu_id : each.source_gpu_id;
  }
  return {StreamIdOf(g_thread.hip_stream, ThreadId(), gpu_id), g_thread.graph_id,
          NextGraphNode(g_thread.graph_id, g_thread.hip_call)};
}

}  // namespace

template <typename Submit>
hsa_status_t Copies::Copy(Transfers::End source, Transfers::End destination, uint64_t bytes,
                          hsa_signal_t signal, Submit submit) {
  // The runtime never completes the signal of an empty copy.
  if (!IsWanted() || bytes == 0 || signal.handle == 0) {
    signals_.BeforeOtherUse(signal);
    return submit();
  }
  // The owners are looked up first, since another thread may free the memory as soon as the copy
  // has ended.
  Transfers transfers(devices_);
  transfers.AddCopy(source, destination, bytes);
  const rocprofd_work_t call = DescribeCall();
  Ticket* ticket = Watch(signal);
  const hsa_status_t status = submit();
  if (status == HSA_STATUS_SUCCESS) {
    Record(call, transfers, ticket);
  } else if (ticket != nullptr) {
    ticket->Close(ROCPROFD_WORK_COMPLETION_NOT_SEEN);
  }
  return status;
}

// Operations that follow each other with one signal are recorded together.
template <typename Submit>
hsa_status_t Copies::CopyBatch(std::span<const CopyOperation> operations, Submit submit) {
  struct Group {
    std::span<const CopyOperation> operations;
    Ticket* ticket;
  };
  std::vector<Group> groups;
  const bool is_wanted = IsWanted();
  const std::span known(operations.begin(),
                        std::ranges::find_if_not(operations, &CopyOperation::is_known));
  if (is_wanted) Guarded([&] { groups.reserve(known.size()); });
  const bool records = is_wanted && groups.capacity() >= known.size();
  for (std::span rest = known; !rest.empty();) {
    const hsa_signal_t signal = rest.front().completion_signal;
    const size_t count =
        std::ranges::find_if(rest,
                             [&](const CopyOperation& operation) {
                               return operation.completion_signal.handle != signal.handle;
                             }) -
        rest.begin();
    const bool has_own_signal = records && count == 1 && signal.handle != 0;
    if (!has_own_signal) signals_.BeforeOtherUse(signal);
    if (records) groups.push_back({rest.first(count), has_own_signal ? Watch(signal) : nullptr});
    rest = rest.subspan(count);
  }
  if (!is_wanted) return submit();

  const rocprofd_work_t call = DescribeCall();
  const hsa_status_t status = submit();
  for (const Group& group : groups) {
    Transfers transfers(devices_);
    if (status == HSA_STATUS_SUCCESS) {
      for (const CopyOperation& operation : group.operations) operation.AddTo(transfers);
    }
    if (!transfers.all().empty()) {
      Record(call, transfers, group.ticket);
    } else if (group.ticket != nullptr) {
      group.ticket->Close(ROCPROFD_WORK_COMPLETION_NOT_SEEN);
    }
  }
  // The runtime checks all arguments first, but after that it may fail with a part submitted.
  const bool may_have_copied = status != HSA_STATUS_ERROR_INVALID_ARGUMENT;
  if (may_have_copied &&
      (status != HSA_STATUS_SUCCESS || !records || known.size() < operations.size())) {
    ReportUnseen(abi::Unseen::kCopies);
  }
  return status;
}

void Copies::InstallHooks() {
  g_copies = this;
  HOOK(hsa_amd_memory_async_copy, [](void* dst, hsa_agent_t to, const void* src, hsa_agent_t from,
                                     size_t bytes, uint32_t wait_count, const hsa_signal_t* waits,
                                     hsa_signal_t signal) {
    return g_copies->Copy({src, from}, {dst, to}, bytes, signal, [&] {
      return NEXT(hsa_amd_memory_async_copy)(dst, to, src, from, bytes, wait_count, waits, signal);
    });
  });
  HOOK_AS(CopyOnEngine, hsa_amd_memory_async_copy_on_engine,
          [](void* dst, hsa_agent_t to, const void* src, hsa_agent_t from, size_t bytes,
             uint32_t wait_count, const hsa_signal_t* waits, hsa_signal_t signal, uint32_t engine,
             bool force) {
            return g_copies->Copy({src, from}, {dst, to}, bytes, signal, [&] {
              return NEXT_AS(CopyOnEngine, hsa_amd_memory_async_copy_on_engine)(
                  dst, to, src, from, bytes, wait_count, waits, signal, engine, force);
            });
          });
  HOOK(hsa_amd_memory_async_copy_rect,
       [](const hsa_pitched_ptr_t* dst, const hsa_dim3_t* dst_offset, const hsa_pitched_ptr_t* src,
          const hsa_dim3_t* src_offset, const hsa_dim3_t* range, hsa_agent_t gpu,
          hsa_amd_copy_direction_t direction, uint32_t wait_count, const hsa_signal_t* waits,
          hsa_signal_t signal) {
         const auto submit = [&] {
           return NEXT(hsa_amd_memory_async_copy_rect)(dst, dst_offset, src, src_offset, range, gpu,
                                                       direction, wait_count, waits, signal);
         };
         if (dst == nullptr || src == nullptr || range == nullptr) return submit();
         const hsa_agent_t from = direction == hsaHostToDevice ? hsa_agent_t{} : gpu;
         const hsa_agent_t to = direction == hsaDeviceToHost ? hsa_agent_t{} : gpu;
         return g_copies->Copy({src->base, from}, {dst->base, to},
                               uint64_t{range->x} * range->y * range->z, signal, submit);
       });
  HOOK_AS(BatchCopy, hsa_amd_memory_async_batch_copy,
          [](const CopyOperation* operations, uint32_t count, uint32_t wait_count,
             const hsa_signal_t* waits) {
            return g_copies->CopyBatch({operations, operations != nullptr ? count : 0}, [&] {
              return NEXT_AS(BatchCopy, hsa_amd_memory_async_batch_copy)(operations, count,
                                                                         wait_count, waits);
            });
          });
  HOOK(hsa_amd_profiling_async_copy_enable,
       [](bool enable) { return g_copies->SetTiming(/*for_application=*/true, enable); });
}

bool Copies::IsWanted() {
  const bool wanted = g_probes.Wants(ROCPROFD_KIND_MEMORY_COPY);
  if (!wanted) NoteUntracedActivity();
  if (wanted != we_want_times_.load() && (wanted || !has_earlier_tool_)) {
    SetTiming(/*for_application=*/false, wanted);
  }
  return wanted;
}

hsa_status_t Copies::SetTiming(bool for_application, bool wanted) {
  const std::lock_guard lock(mutex_);
  if (for_application) application_wants_times_ = wanted;
  const bool we_want = for_application ? we_want_times_.load() : wanted;
  const hsa_status_t status =
      NEXT(hsa_amd_profiling_async_copy_enable)(application_wants_times_ || we_want);
  we_want_times_ = we_want;
  return status;
}

// Returns null if the copy cannot be timed. The ticket must watch before the call, since the copy
// may end and its signal go at once. It is withheld until the copy has a record.
Ticket* Copies::Watch(hsa_signal_t signal) {
  const std::lock_guard lock(mutex_);
  Ticket* ticket = tracker_.Next();
  if (ticket == nullptr) {
    signals_.BeforeOtherUse(signal);
    return nullptr;
  }
  ticket->Begin(/*id=*/0, /*index=*/0, /*waits_for_earlier=*/false);
  ticket->Withhold();
  if (!signals_.WatchCopy(signal, *ticket)) return nullptr;
  tracker_.Submit();
  return ticket;
}

void Copies::Record(const rocprofd_work_t& call, const Transfers& transfers, Ticket* ticket) {
  rocprofd_work_t first = call;
  first.id = transfers.TakeIds();
  first.record.status = ticket != nullptr ? ROCPROFD_WORK_IN_FLIGHT : ROCPROFD_WORK_UNTIMED;
  transfers.Record(first, HipIdsOf(transfers), /*dispatch_id=*/0);
  if (ticket == nullptr) return;
  ticket->SetCopies(first.id, transfers.all().size());
  ticket->Confirm(/*times_are_right=*/true);
}

}  // namespace rocprofd::agent
