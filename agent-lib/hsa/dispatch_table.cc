#include "agent-lib/hsa/dispatch_table.h"

#include <utility>

#include "agent-lib/call_probe.h"

namespace rocprofd::agent {
namespace {

template <uint16_t kId, typename Indices = WordsOf<kId>>
struct Wrapper;

template <uint16_t kId, size_t... kIndex>
struct Wrapper<kId, std::index_sequence<kIndex...>> {
  // Without a session: a load, a branch and a jump.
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
    RecordCall<kId>(g_probes.ModeOf(kId), id, start, result, arguments...);
    return result;
  }

  static Word Forward(WordAt<kIndex>... arguments) {
    return reinterpret_cast<decltype(&Enter)>(g_hook_or_next[kId])(arguments...);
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

}  // namespace

void ReadDispatchTables(const TableLayout& layout) {
  for (const abi::Function& function : abi::kFunctions) {
    void** slot = layout.SlotOf(function);
    // A table that the runtime did not reset after hsa_shut_down must not chain us to ourselves.
    if (slot != nullptr && *slot == WrapperOf(function.id)) continue;
    g_next[function.id] = g_hook_or_next[function.id] = slot != nullptr ? *slot : nullptr;
  }
}

void InstallWrappers(const TableLayout& layout) {
  for (const abi::Function& function : abi::kFunctions) {
    if (g_next[function.id] != nullptr) *layout.SlotOf(function) = WrapperOf(function.id);
  }
}

}  // namespace rocprofd::agent
