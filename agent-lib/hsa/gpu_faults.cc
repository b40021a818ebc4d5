#include "agent-lib/hsa/gpu_faults.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstring>
#include <utility>

#include "agent-lib/core/guarded.h"
#include "agent-lib/hsa/devices.h"
#include "agent-lib/hsa/dispatch_table.h"

namespace rocprofd::agent {
namespace {

using Type = abi::GpuFault::Type;

// hsa_amd_event_t, of which the oldest headers know only the first type.
struct SystemEvent {
  enum : uint32_t { kMemoryFault, kHardwareException, kMemoryError };

  uint32_t type;
  hsa_agent_t gpu;
  union {
    struct {
      uint64_t address;
      uint32_t reasons;
    } memory;
    struct {
      uint32_t type;
      uint32_t cause;
    } reset;
  };
};

constinit FaultServices g_fault_services;

void ReportFault(abi::GpuFault fault) {
  const int error = errno;
  fault.time_ns = abi::BoottimeNs();
  Guarded([&] {
    if (fault.type == Type::kMemoryFault || fault.type == Type::kMemoryError)
      g_fault_services.allocations->Place(fault);
    g_fault_services.report(fault);
  });
  errno = error;
}

// If any handler returned success, the runtime would neither print nor abort.
hsa_status_t OnSystemEvent(const hsa_amd_event_t* opaque, void*) {
  if (g_region == nullptr) return HSA_STATUS_ERROR;
  SystemEvent event;
  std::memcpy(&event, opaque, sizeof event);
  const uint32_t gpu_id = g_devices->Of(event.gpu).gpu_id;
  if (event.type == SystemEvent::kHardwareException) {
    ReportFault({.type = Type::kHardwareException, .gpu_id = gpu_id, .code = event.reset.cause});
  } else if (event.type == SystemEvent::kMemoryFault || event.type == SystemEvent::kMemoryError) {
    ReportFault(
        {.type = event.type == SystemEvent::kMemoryFault ? Type::kMemoryFault : Type::kMemoryError,
         .gpu_id = gpu_id,
         .code = event.memory.reasons,
         .address = event.memory.address});
  }
  return HSA_STATUS_ERROR;
}

// A program has few different callbacks, however many queues it makes. With a function of ours for
// each, a queue's data can stay the program's, and nothing has to be freed with the queue.
constexpr size_t kMaxCallbacks = 16;
constinit std::atomic<QueueErrorCallback> g_callbacks[kMaxCallbacks] = {};

void ReportQueueError(hsa_status_t status, const hsa_queue_t* queue) {
  if (g_region == nullptr || queue == nullptr) return;
  ReportFault({.type = Type::kQueueError,
               .gpu_id = g_fault_services.gpu_of(*queue),
               .queue_id = static_cast<uint32_t>(queue->id),
               .code = static_cast<uint32_t>(status)});
}

template <size_t kIndex>
void OnQueueError(hsa_status_t status, hsa_queue_t* queue, void* data) {
  ReportQueueError(status, queue);
  g_callbacks[kIndex].load()(status, queue, data);
}

constexpr auto kObservers = []<size_t... kIndexes>(std::index_sequence<kIndexes...>) {
  return std::array<QueueErrorCallback, kMaxCallbacks>{&OnQueueError<kIndexes>...};
}
(std::make_index_sequence<kMaxCallbacks>());

}  // namespace

void InstallFaultHandler(FaultServices services) {
  g_fault_services = services;
  NEXT(hsa_amd_register_system_event_handler)(OnSystemEvent, nullptr);
}

QueueErrorCallback Observed(QueueErrorCallback callback) {
  if (callback == nullptr || std::ranges::count(kObservers, callback) != 0) return callback;
  for (size_t i = 0; i < kMaxCallbacks; ++i) {
    QueueErrorCallback found = nullptr;
    if (g_callbacks[i].compare_exchange_strong(found, callback) || found == callback)
      return kObservers[i];
  }
  return callback;
}

QueueErrorCallback Unobserved(QueueErrorCallback callback) {
  const size_t index = std::ranges::find(kObservers, callback) - kObservers.begin();
  return index < kMaxCallbacks ? g_callbacks[index].load() : callback;
}

}  // namespace rocprofd::agent
