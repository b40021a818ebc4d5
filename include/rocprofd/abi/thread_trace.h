// What the daemon tells an agent of a thread trace. It is part of a LeaseOffer.
#pragma once

#include <cstdint>

namespace rocprofd::abi {

inline constexpr uint32_t kMaxTraceCounters = 8;
// The trace buffer's regions start on such pages, and an engine that is not traced takes one.
inline constexpr uint64_t kTracePageBytes = 4096;

// What is written to the hardware. The daemon has checked it against the GPU.
struct TraceSettings {
  struct Counter {
    uint32_t id;
    uint32_t simd_mask;
  };

  uint64_t buffer_bytes = 0;
  uint64_t bytes_per_engine = 0;
  uint32_t gfx_target_version = 0;
  uint32_t xccs = 0;
  uint32_t engines_per_xcc = 0;
  uint32_t engine_mask = 0;
  uint32_t target_cu = 0;
  uint32_t simd_select = 0;
  uint32_t counter_period = 0;
  uint32_t counter_count = 0;
  Counter counters[kMaxTraceCounters] = {};
};

}  // namespace rocprofd::abi
