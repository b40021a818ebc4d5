// The SDK's legacy mode, in which every queue is one of the runtime's intercept queues.

#include <atomic>
#include <span>
#include <vector>

#include "tests/programs/stand_ins/rocm10.h"
#include "tests/programs/stand_ins/sdk.h"

namespace rocprofd::stand_in::sdk {
namespace {

using Packet = hsa_kernel_dispatch_packet_t;

struct Dispatch {
  hsa_agent_t gpu;
  hsa_signal_t signal;
};

bool OnDispatchEnd(hsa_signal_value_t, void* data) {
  const Dispatch dispatch = *static_cast<Dispatch*>(data);
  delete static_cast<Dispatch*>(data);
  RecordDispatch(dispatch.gpu, dispatch.signal);
  Must(g_next.core.hsa_signal_destroy_fn(dispatch.signal));
  return false;
}

// The SDK's signal starts at 0 and ends at -1.
hsa_signal_t WatchDispatch(hsa_agent_t gpu) {
  const hsa_signal_t signal = g_next.NewSignal(1);
  g_next.core.hsa_signal_store_screlease_fn(signal, 0);
  WorkBegins();
  Must(g_next.amd[kOnSignal](signal, HSA_SIGNAL_CONDITION_EQ, -1, OnDispatchEnd,
                             new Dispatch{gpu, signal}));
  return signal;
}

// A barrier has its signal where a dispatch has, and no dependencies if the rest is zero.
Packet BarrierWith(hsa_signal_t completion) {
  Packet barrier = {};
  barrier.header = HSA_PACKET_TYPE_BARRIER_AND | 1 << HSA_PACKET_HEADER_BARRIER;
  barrier.completion_signal = completion;
  return barrier;
}

void OnPackets(const void* packets, uint64_t count, uint64_t, void* gpu, PacketWriter* write) {
  if (!g_tracing) return write(packets, count);
  std::vector<Packet> rewritten;
  for (const Packet& packet : std::span(static_cast<const Packet*>(packets), count)) {
    rewritten.push_back(packet);
    if (TypeOf(packet.header) != HSA_PACKET_TYPE_KERNEL_DISPATCH) continue;
    rewritten.back().completion_signal = WatchDispatch({reinterpret_cast<uint64_t>(gpu)});
    if (packet.completion_signal.handle != 0) {
      rewritten.push_back(BarrierWith(packet.completion_signal));
    }
  }
  write(rewritten.data(), rewritten.size());
}

hsa_status_t CreateQueue(hsa_agent_t gpu, uint32_t size, hsa_queue_type32_t type,
                         QueueErrorHandler* on_error, void* data, uint32_t scratch_bytes,
                         uint32_t lds_bytes, hsa_queue_t** queue) {
  // Two creations at once corrupt ROCr 7's heap only now and then, so this makes them fail for
  // sure.
  static std::atomic<bool> is_creating = false;
  if (is_creating.exchange(true)) return HSA_STATUS_ERROR;
  Must(g_next.amd[kCreateInterceptQueue](gpu, size, type, on_error, data, scratch_bytes, lds_bytes,
                                         queue));
  is_creating = false;
  Must(g_next.amd[kProfileQueue](*queue, 1));
  Must(g_next.amd[kIntercept](*queue, OnPackets, reinterpret_cast<void*>(gpu.handle)));
  return HSA_STATUS_SUCCESS;
}

hsa_status_t CreateDescribedQueues(hsa_agent_t gpu, QueueDescriptor* descriptors, uint32_t count) {
  for (QueueDescriptor& each : std::span(descriptors, count)) {
    Must(each.engine != Engine::kCompute
             ? g_next.amd[kCreateQueues](gpu, &each, 1)
             : CreateQueue(gpu, each.ring_bytes / sizeof(Packet), each.compute.type, each.on_error,
                           each.on_error_data, each.compute.scratch_bytes, UINT32_MAX,
                           &each.queue));
  }
  return HSA_STATUS_SUCCESS;
}

// The SDK passes this call on to nobody, so the runtime and the tools below keep the queue.
hsa_status_t DestroyQueue(hsa_queue_t*) { return HSA_STATUS_SUCCESS; }

}  // namespace

void HookLegacyQueues(HsaApiTable& root) {
  root.core_->hsa_queue_create_fn = CreateQueue;
  root.core_->hsa_queue_destroy_fn = DestroyQueue;
  AmdTable& amd = AmdTable::Of(root);
  if (amd.size() > kCreateQueues.index) amd[kCreateQueues] = CreateDescribedQueues;
}

}  // namespace rocprofd::stand_in::sdk
