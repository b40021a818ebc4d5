// The interface of the two writers of thread-trace commands: our own, and AMD's aqlprofile. A
// Tracer owns one, and calls it on its lease's thread.
#pragma once

#include <cstdint>
#include <memory>

#include "agent-lib/sources/lease/collector.h"
#include "agent-lib/sources/lease/hsa_resources.h"
#include "agent-lib/sources/thread_trace/gfx9_programs.h"

namespace rocprofd::agent {

class AqlprofileLibrary;

// Knows one GPU's trace hardware: owns its buffer, writes the commands and reads the result.
// Errors are std::runtime_error.
class TracePrograms {
 public:
  virtual ~TracePrograms() = default;

  virtual Commands Start() const = 0;
  // Also resets the hardware, whatever state it is in.
  virtual Commands Stop() const = 0;
  virtual Commands Mark(const CodeMarker& marker) const = 0;
  // The bits beside the length in an INDIRECT_BUFFER command, which differ by generation.
  virtual uint32_t JumpFlags() const = 0;

  // Must be called only once the GPU has run Stop()'s commands.
  virtual void Read(StreamSink& sink) = 0;
};

std::unique_ptr<TracePrograms> MakeBuiltinPrograms(const GpuAllocator& allocator,
                                                   const abi::TraceSettings& settings);
std::unique_ptr<TracePrograms> MakeAqlprofilePrograms(const GpuAllocator& allocator,
                                                      const abi::TraceSettings& settings,
                                                      AqlprofileLibrary& library);

}  // namespace rocprofd::agent
