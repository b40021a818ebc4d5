#pragma once

#include <algorithm>

#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/sources/thread_trace/trace_programs.h"

namespace rocprofd::agent {

// Moves a stream out of VRAM through a small buffer, so that its length costs the program no
// memory. It belongs to a TracePrograms. Errors are std::runtime_error.
class VramReader {
 public:
  explicit VramReader(const GpuAllocator& allocator) : staging_(allocator.Host(kStagingBytes)) {}

  void Append(uint32_t engine, uint64_t address, uint64_t size, StreamSink& sink) const {
    for (uint64_t offset = 0; offset < size && !sink.abandoned(); offset += kStagingBytes) {
      const uint64_t piece = std::min(size - offset, kStagingBytes);
      const auto* from = reinterpret_cast<const void*>(address + offset);
      CheckHsa(NEXT(hsa_memory_copy)(staging_.get(), from, piece), "copy the trace from VRAM");
      sink.Append(engine, {staging_.get(), piece});
    }
  }

 private:
  static constexpr uint64_t kStagingBytes = 1 << 20;

  const HsaMemory staging_;
};

}  // namespace rocprofd::agent
