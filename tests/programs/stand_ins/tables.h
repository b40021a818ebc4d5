// The runtime's tables of functions. The core table is the same in every version, so the system's
// header describes it. The AMD table is not.
#pragma once

#include <hsa/hsa_api_trace.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

namespace rocprofd::stand_in {

inline void Must(hsa_status_t status, const char* file = __builtin_FILE(),
                 int line = __builtin_LINE()) {
  if (status == HSA_STATUS_SUCCESS) return;
  fprintf(stderr, "%s:%d: the stand-in got HSA status %#x\n", file, line, status);
  abort();
}

inline std::string_view Setting(const char* name) {
  const char* value = getenv(name);
  return value != nullptr ? value : "";
}

// A function's place in the AMD table, from ROCm 6 on.
template <typename Function>
struct AmdSlot {
  size_t index;
};

using QueueErrorHandler = void(hsa_status_t, hsa_queue_t*, void*);
using PacketWriter = void(const void* packets, uint64_t count);
using PacketHandler = void(const void* packets, uint64_t count, uint64_t index, void* data,
                           PacketWriter* write);

inline constexpr AmdSlot<decltype(hsa_amd_profiling_set_profiler_enabled)> kProfileQueue{2};
inline constexpr AmdSlot<decltype(hsa_amd_profiling_async_copy_enable)> kProfileCopies{3};
inline constexpr AmdSlot<decltype(hsa_amd_profiling_get_dispatch_time)> kDispatchTime{4};
inline constexpr AmdSlot<decltype(hsa_amd_profiling_get_async_copy_time)> kCopyTime{5};
inline constexpr AmdSlot<decltype(hsa_amd_signal_async_handler)> kOnSignal{7};
inline constexpr AmdSlot<decltype(hsa_amd_async_function)> kOnHandlerThread{8};
inline constexpr AmdSlot<decltype(hsa_amd_memory_async_copy)> kCopy{15};
inline constexpr AmdSlot<hsa_status_t(void*, hsa_agent_t, const void*, hsa_agent_t, size_t,
                                      uint32_t, const hsa_signal_t*, hsa_signal_t, uint32_t, bool)>
    kCopyOnEngine{16};
inline constexpr AmdSlot<decltype(hsa_queue_create)> kCreateInterceptQueue{37};
inline constexpr AmdSlot<hsa_status_t(hsa_queue_t*, PacketHandler*, void*)> kIntercept{38};
inline constexpr AmdSlot<decltype(hsa_amd_memory_async_copy_rect)> kCopyRectangle{40};

// The runtime's own table is shorter than this struct: only size() slots exist.
struct AmdTable {
  static constexpr size_t kRoom = 128;

  static AmdTable& Of(const HsaApiTable& root) {
    return *reinterpret_cast<AmdTable*>(root.amd_ext_);
  }

  size_t size() const { return (version.minor_id - sizeof version) / sizeof(void*); }
  // ROCm 5.2 lacks kCopyOnEngine and the function after it.
  bool has_engines() const { return version.major_id > 1; }

  template <typename Function>
  Function*& operator[](AmdSlot<Function> slot) {
    const size_t missing = has_engines() || slot.index < kCopyOnEngine.index ? 0 : 2;
    return reinterpret_cast<Function*&>(slots[slot.index - missing]);
  }

  ApiTableVersion version;
  void (*slots[kRoom])();
};

// The functions as a tool found them, which lead to the tools before it and to none after it.
struct SavedTables {
  void CopyFrom(const HsaApiTable& root) {
    memcpy(&core, root.core_, std::min<size_t>(sizeof core, root.core_->version.minor_id));
    memcpy(&amd, root.amd_ext_, std::min<size_t>(sizeof amd, root.amd_ext_->version.minor_id));
  }

  hsa_signal_t NewSignal(hsa_signal_value_t value) const {
    hsa_signal_t signal;
    Must(core.hsa_signal_create_fn(value, 0, nullptr, &signal));
    return signal;
  }

  CoreApiTable core;
  AmdTable amd;
};

}  // namespace rocprofd::stand_in
