// Puts the agent into the runtime's dispatch tables. A call then passes through up to three layers:
//
//   application -> wrapper (records the call) -> hook (watches queues, signals, ...) -> next
//
// "Next" is whatever the table held before: the runtime, or a tool that was loaded earlier.
//
// Most functions are taken as early as can be, so that the agent sits next to the hardware and sees
// the signals that other tools put in packets and copies. Those of a queue's producer, the write
// index and the doorbell, are taken last, so that to another tool the agent is just a producer.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include "agent-lib/core/process_state.h"
#include "agent-lib/hsa/table_layout.h"

namespace rocprofd::agent {

// The functions below the agent, by id. They change only inside hsa_init, and when the first queue
// is made.
constinit inline void* g_next[abi::kMaxFunctionIds] = {};

// A later tool adopts any queue that it is asked about, even one that it has yet to finish making.
// So the agent's own looks at a write index go to this, which was in the table before such tools.
constinit inline decltype(&hsa_queue_load_write_index_scacquire) g_load_device_write_index =
    nullptr;

// The function below the agent, so that our own calls are not recorded.
#define NEXT(name) NEXT_AS(decltype(&::name), name)
// NEXT_AS is for a function that the oldest headers do not declare.
#define NEXT_AS(type, name) reinterpret_cast<type>(g_next[abi::id::name])

#define HOOK(name, hook) HOOK_AS(decltype(&::name), name, hook)
#define HOOK_AS(type, name, hook) \
  (g_process.hooks[abi::id::name] = reinterpret_cast<void*>(static_cast<type>(hook)))

// Inside hsa_init, the tables are read, then the hooks are set, and then the wrappers are
// installed.
void ReadDispatchTables(const TableLayout& layout);
void InstallWrappers(const TableLayout& layout);
// Called once, before the application gets its first queue. By then every tool has been loaded.
void InstallProducerWrappers(const TableLayout& layout);
// Called along with InstallProducerWrappers(). If a later tool has wrapped function `id`, this puts
// `hook` above the tool, and sets `below` to the tool's function. The agent's own wrapper stays
// where it is.
void HookAboveLaterTools(const TableLayout& layout, uint16_t id, void* hook, void*& below);

}  // namespace rocprofd::agent
