// The least that an HSA tool can do and still see dispatches: it makes every queue an intercept
// queue, and forwards each packet untouched. At the end it prints how many there were.

#include <hsa/hsa.h>

#include <cinttypes>
#include <cstdio>

#include "agent-lib/hsa/table_layout.h"

namespace rocprofd::benchmark {
namespace {

using Writer = void (*)(const void* packets, uint64_t count);
using Handler = void (*)(const void* packets, uint64_t count, uint64_t index, void* data, Writer);

decltype(&hsa_queue_create) g_create_intercept_queue;
hsa_status_t (*g_register_handler)(hsa_queue_t*, Handler, void* data);
uint64_t g_packets;

void Forward(const void* packets, uint64_t count, uint64_t, void*, Writer write) {
  g_packets += count;
  write(packets, count);
}

hsa_status_t CreateQueue(hsa_agent_t gpu, uint32_t size, hsa_queue_type32_t type,
                         void (*on_error)(hsa_status_t, hsa_queue_t*, void*), void* data,
                         uint32_t scratch, uint32_t lds, hsa_queue_t** queue) {
  const hsa_status_t status =
      g_create_intercept_queue(gpu, size, type, on_error, data, scratch, lds, queue);
  return status == HSA_STATUS_SUCCESS ? g_register_handler(*queue, Forward, nullptr) : status;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

bool OnLoad(agent::TableHeader* tables, uint64_t, uint64_t, const char* const*) {
  const agent::TableLayout layout(tables);
  auto slot = [&](uint16_t id) -> void*& { return *layout.SlotOf(*abi::FindFunction(id)); };
  g_create_intercept_queue = reinterpret_cast<decltype(g_create_intercept_queue)>(
      slot(abi::id::hsa_amd_queue_intercept_create));
  g_register_handler = reinterpret_cast<decltype(g_register_handler)>(
      slot(abi::id::hsa_amd_queue_intercept_register));
  slot(abi::id::hsa_queue_create) = reinterpret_cast<void*>(CreateQueue);
  return true;
}

void OnUnload() { printf("%" PRIu64 "\n", g_packets); }

}  // extern "C"
#pragma GCC visibility pop

}  // namespace rocprofd::benchmark
