#include "agent-lib/hsa/copies.h"

#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/hsa/runtime.h"

namespace rocprofd::agent {
namespace {

using CopyOnEngine = hsa_status_t (*)(void*, hsa_agent_t, const void*, hsa_agent_t, size_t,
                                      uint32_t, const hsa_signal_t*, hsa_signal_t, uint32_t, bool);

constinit std::atomic<uint64_t> g_last_copy_id = 0;

rocprofd_copy_direction_t Direction(bool from_gpu, bool to_gpu) {
  if (from_gpu) return to_gpu ? ROCPROFD_COPY_DEVICE_TO_DEVICE : ROCPROFD_COPY_DEVICE_TO_HOST;
  return to_gpu ? ROCPROFD_COPY_HOST_TO_DEVICE : ROCPROFD_COPY_HOST_TO_HOST;
}

}  // namespace

template <typename Submit>
hsa_status_t Copies::Copy(hsa_agent_t from, hsa_agent_t to, uint64_t bytes, hsa_signal_t signal,
                          Submit submit) {
  const bool wanted = g_probes.Wants(ROCPROFD_KIND_MEMORY_COPY);
  if (wanted != we_want_times_.load()) SetTiming(/*for_application=*/false, wanted);
  // The runtime never completes the signal of an empty copy.
  if (!wanted || bytes == 0 || signal.handle == 0) {
    signals_.BeforeOtherUse(signal);
    return submit();
  }
  rocprofd_copy_t copy = Describe(from, to, bytes);
  Ticket* ticket = Watch(signal, copy.work.id);
  const hsa_status_t status = submit();
  if (status == HSA_STATUS_SUCCESS) {
    if (ticket == nullptr) copy.work.record.status = ROCPROFD_WORK_UNTIMED;
    Emit(copy);
    if (ticket != nullptr) tracker_.Submit(ticket);
  } else if (ticket != nullptr) {
    ticket->Abandon();
    ticket->Release();
  }
  return status;
}

void Copies::InstallHooks() {
  HOOK(hsa_amd_memory_async_copy, [](void* dst, hsa_agent_t to, const void* src, hsa_agent_t from,
                                     size_t bytes, uint32_t wait_count, const hsa_signal_t* waits,
                                     hsa_signal_t signal) {
    return g_runtime->copies.Copy(from, to, bytes, signal, [&] {
      return NEXT(hsa_amd_memory_async_copy)(dst, to, src, from, bytes, wait_count, waits, signal);
    });
  });
  HOOK_AS(CopyOnEngine, hsa_amd_memory_async_copy_on_engine,
          [](void* dst, hsa_agent_t to, const void* src, hsa_agent_t from, size_t bytes,
             uint32_t wait_count, const hsa_signal_t* waits, hsa_signal_t signal, uint32_t engine,
             bool force) {
            return g_runtime->copies.Copy(from, to, bytes, signal, [&] {
              return NEXT_AS(CopyOnEngine, hsa_amd_memory_async_copy_on_engine)(
                  dst, to, src, from, bytes, wait_count, waits, signal, engine, force);
            });
          });
  HOOK(hsa_amd_memory_async_copy_rect,
       [](const hsa_pitched_ptr_t* dst, const hsa_dim3_t* dst_offset, const hsa_pitched_ptr_t* src,
          const hsa_dim3_t* src_offset, const hsa_dim3_t* range, hsa_agent_t gpu,
          hsa_amd_copy_direction_t direction, uint32_t wait_count, const hsa_signal_t* waits,
          hsa_signal_t signal) {
         const bool between_gpus = direction == hsaDeviceToDevice;
         const hsa_agent_t from =
             between_gpus || direction == hsaDeviceToHost ? gpu : hsa_agent_t{};
         const hsa_agent_t to = between_gpus || direction == hsaHostToDevice ? gpu : hsa_agent_t{};
         const uint64_t bytes = range != nullptr ? uint64_t{range->x} * range->y * range->z : 0;
         return g_runtime->copies.Copy(from, to, bytes, signal, [&] {
           return NEXT(hsa_amd_memory_async_copy_rect)(dst, dst_offset, src, src_offset, range, gpu,
                                                       direction, wait_count, waits, signal);
         });
       });
  HOOK(hsa_amd_profiling_async_copy_enable,
       [](bool enable) { return g_runtime->copies.SetTiming(/*for_application=*/true, enable); });
}

rocprofd_copy_t Copies::Describe(hsa_agent_t from, hsa_agent_t to, uint64_t bytes) const {
  const uint32_t source = devices_.Of(from).gpu_id;
  const uint32_t destination = devices_.Of(to).gpu_id;
  rocprofd_record_t header = NewHeader<rocprofd_copy_t>(ROCPROFD_KIND_MEMORY_COPY,
                                                        Direction(source != 0, destination != 0));
  header.status = ROCPROFD_WORK_IN_FLIGHT;
  header.start_ns = header.end_ns = g_probes.Now();
  header.correlation_id = CauseId();
  return {{header, ++g_last_copy_id, header.start_ns, g_thread.hip_call, g_thread.hip_stream},
          bytes,
          source,
          destination};
}

// Null if the copy cannot be timed, as when it shares its signal.
Ticket* Copies::Watch(hsa_signal_t signal, uint64_t id) {
  const std::lock_guard lock(mutex_);
  Ticket* ticket = tracker_.Take();
  if (ticket == nullptr) {
    signals_.BeforeOtherUse(signal);
  } else if (signals_.Watch(signal, *ticket, id, /*waits_for_earlier=*/false, /*can_move=*/false) ==
             AppSignals::Plan::kLeaveUntimed) {
    tracker_.PutBack(std::exchange(ticket, nullptr));
  }
  return ticket;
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

}  // namespace rocprofd::agent
