#include "agent-lib/hsa/dispatch_table.h"

#include <utility>

#include "agent-lib/core/call_probe.h"

namespace rocprofd::agent {
namespace {

template <uint16_t kId>
constexpr Call kCall = CallOf(*abi::FindFunction(kId));

template <uint16_t kId,
          typename Indices = std::make_index_sequence<abi::FindFunction(kId)->words()>>
struct Wrapper;

template <uint16_t kId, size_t... kIndex>
struct Wrapper<kId, std::index_sequence<kIndex...>> {
  // Without a session, this costs a load, a branch and a jump.
  static Word Enter(WordAt<kIndex>... arguments) {
    if (g_probes.ModeOf(kId) == CallMode::kOff) [[likely]] {
      return Forward(arguments...);
    }
    return Trace(arguments...);
  }

  [[gnu::noinline]] static Word Trace(WordAt<kIndex>... arguments) {
    const uint64_t id = g_thread.hsa_call = NextCorrelationId();
    const uint64_t start = g_probes.Now();
    const Word result = Forward(arguments...);
    g_thread.hsa_call = 0;
    RecordCall(kCall<kId>, g_probes.ModeOf(kId), id, start, result, arguments...);
    return result;
  }

  static Word Forward(WordAt<kIndex>... arguments) {
    // Both are loaded, so that the choice needs no branch.
    void *hook = g_process.hooks[kId], *next = __atomic_load_n(&g_next[kId], __ATOMIC_RELAXED);
    return reinterpret_cast<decltype(&Enter)>(hook != nullptr ? hook : next)(arguments...);
  }
};

void* WrapperOf(uint16_t id) {
  switch (id) {
#define WRAPPER_CASE(number, name, result, parameters) \
  case number:                                         \
    return reinterpret_cast<void*>(&Wrapper<number>::Enter);
    ROCPROFD_HSA_CORE_FUNCTIONS(WRAPPER_CASE)
    ROCPROFD_HSA_AMD_FUNCTIONS(WRAPPER_CASE)
    ROCPROFD_HSA_IMAGE_FUNCTIONS(WRAPPER_CASE)
    default:
      return nullptr;
  }
}

// The functions that were below the two stores of kStores before a later tool wrapped them. They
// are set once the agent has got above that tool.
constinit void* g_below_later_tools[2] = {};

// Stands in for a store to a signal until the first queue is made. A later tool keeps its address.
template <uint16_t kId, size_t kPlace>
Word EarlyStore(Word signal, Word value) {
  void* below = __atomic_load_n(&g_below_later_tools[kPlace], __ATOMIC_ACQUIRE);
  return (below != nullptr ? reinterpret_cast<decltype(&EarlyStore<kId, kPlace>)>(below)
                           : &Wrapper<kId>::Enter)(signal, value);
}

// The two stores to a signal that may ring a doorbell.
constexpr uint16_t kStores[] = {abi::id::hsa_signal_store_relaxed,
                                abi::id::hsa_signal_store_screlease};

void* EarlyWrapperOf(uint16_t id) {
  if (id == kStores[0]) return reinterpret_cast<void*>(&EarlyStore<kStores[0], 0>);
  if (id == kStores[1]) return reinterpret_cast<void*>(&EarlyStore<kStores[1], 1>);
  return nullptr;
}

bool IsOnWriteIndex(const abi::Function& function) {
  return function.name.find("_write_index_") != std::string_view::npos;
}

// A table that the runtime did not reset after hsa_shut_down must not chain us to ourselves.
bool IsOurs(void* entry, uint16_t id) {
  return entry != nullptr && (entry == WrapperOf(id) || entry == EarlyWrapperOf(id));
}

}  // namespace

void ReadDispatchTables(const TableLayout& layout) {
  for (const abi::Function& function : abi::kFunctions) {
    void** slot = layout.SlotOf(function);
    if (slot != nullptr && IsOurs(*slot, function.id)) continue;
    g_next[function.id] = slot != nullptr ? *slot : nullptr;
    if (EarlyWrapperOf(function.id)) g_below_later_tools[function.id == kStores[1]] = nullptr;
    if (function.id == abi::id::hsa_queue_load_write_index_scacquire) {
      g_load_device_write_index = NEXT(hsa_queue_load_write_index_scacquire);
    }
  }
}

void InstallWrappers(const TableLayout& layout) {
  for (const abi::Function& function : abi::kFunctions) {
    if (g_next[function.id] == nullptr || IsOnWriteIndex(function)) continue;
    void** slot = layout.SlotOf(function);
    void* early = EarlyWrapperOf(function.id);
    if (!IsOurs(*slot, function.id)) *slot = early != nullptr ? early : WrapperOf(function.id);
  }
}

// Without a queue, nobody is inside these functions but to store to an ordinary signal. Such a call
// may pass a later tool twice, which does no harm.
void InstallProducerWrappers(const TableLayout& layout) {
  for (const abi::Function& function : abi::kFunctions) {
    const bool is_store = EarlyWrapperOf(function.id) != nullptr;
    if (!is_store && !IsOnWriteIndex(function)) continue;
    void** slot = layout.SlotOf(function);
    if (!IsOurs(*slot, function.id)) {
      if (is_store) {
        __atomic_store_n(&g_below_later_tools[function.id == kStores[1]], g_next[function.id],
                         __ATOMIC_RELEASE);
      }
      __atomic_store_n(&g_next[function.id], *slot, __ATOMIC_RELEASE);
    }
    __atomic_store_n(slot, WrapperOf(function.id), __ATOMIC_RELEASE);
  }
}

void HookAboveLaterTools(const TableLayout& layout, uint16_t id, void* hook, void*& below) {
  void** slot = layout.SlotOf(*abi::FindFunction(id));
  if (IsOurs(*slot, id) || *slot == hook) return;
  below = *slot;
  __atomic_store_n(slot, hook, __ATOMIC_RELEASE);
}

}  // namespace rocprofd::agent
