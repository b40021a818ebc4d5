// Somebody else's HSA tool. It prints what it has seen when the runtime shuts down. OTHER_TOOL says
// what it does:
//
//   watch       wraps hsa_signal_store_screlease and hsa_queue_create, and changes nothing
//   intercept   also makes every queue an intercept queue, and counts dispatches
//   future      makes the tables look like those of a ROCm that does not exist yet

#include <hsa/hsa.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace {

struct Table {
  uint32_t major, bytes, step, reserved;

  template <typename Entry>
  Entry& At(int slot) {
    return reinterpret_cast<Entry*>(this + 1)[slot];
  }
};

using Writer = void (*)(const void*, uint64_t);
using Handler = void (*)(const void*, uint64_t, uint64_t, void*, Writer);
using Create = decltype(&hsa_queue_create);
using Store = decltype(&hsa_signal_store_screlease);
using Register = hsa_status_t (*)(hsa_queue_t*, Handler, void*);

constexpr int kQueueCreateSlot = 7;
constexpr int kSignalStoreSlot = 42;
constexpr int kInterceptCreateSlotIn52 = 35;
constexpr int kInterceptCreateSlotIn6 = 37;

Create g_create;
Store g_store;
Register g_register;
std::atomic<int> g_queues, g_stores, g_dispatches;

void OnPackets(const void* packets, uint64_t count, uint64_t, void*, Writer write) {
  for (uint64_t i = 0; i < count; ++i) {
    const uint8_t type = static_cast<const hsa_kernel_dispatch_packet_t*>(packets)[i].header;
    g_dispatches += type == HSA_PACKET_TYPE_KERNEL_DISPATCH;
  }
  write(packets, count);
}

hsa_status_t CreateQueue(hsa_agent_t gpu, uint32_t size, hsa_queue_type32_t type,
                         void (*callback)(hsa_status_t, hsa_queue_t*, void*), void* data,
                         uint32_t scratch, uint32_t lds, hsa_queue_t** queue) {
  ++g_queues;
  const hsa_status_t status = g_create(gpu, size, type, callback, data, scratch, lds, queue);
  return status == HSA_STATUS_SUCCESS && g_register ? g_register(*queue, OnPackets, nullptr)
                                                    : status;
}

void StoreSignal(hsa_signal_t signal, hsa_signal_value_t value) {
  ++g_stores;
  g_store(signal, value);
}

}  // namespace

extern "C" bool OnLoad(Table* root, uint64_t, uint64_t, const char* const*) {
  const char* mode = getenv("OTHER_TOOL");
  Table* core = root->At<Table*>(0);
  Table* amd = root->At<Table*>(1);
  g_create = core->At<Create>(kQueueCreateSlot);
  g_store = core->At<Store>(kSignalStoreSlot);
  core->At<Create>(kQueueCreateSlot) = CreateQueue;
  core->At<Store>(kSignalStoreSlot) = StoreSignal;
  if (mode == std::string_view("intercept")) {
    const int slot = amd->major == 1 ? kInterceptCreateSlotIn52 : kInterceptCreateSlotIn6;
    g_create = amd->At<Create>(slot);
    g_register = amd->At<Register>(slot + 1);
  }
  if (mode == std::string_view("future")) amd->major = 99;
  return true;
}

extern "C" void OnUnload() {
  printf("other tool: queues=%d stores=%d dispatches=%d\n", g_queues.load(), g_stores.load(),
         g_dispatches.load());
}
