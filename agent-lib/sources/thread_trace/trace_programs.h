#pragma once

#include <cstdint>
#include <memory>
#include <string_view>

#include "agent-lib/sources/thread_trace/gfx9_programs.h"
#include "agent-lib/sources/thread_trace/hsa_resources.h"

namespace rocprofd::agent {

class AqlprofileLibrary;

// Takes the streams of one trace, each in pieces. It does not throw.
class StreamSink {
 public:
  virtual ~StreamSink() = default;
  virtual void Append(uint32_t engine, std::string_view bytes) = 0;
  virtual void Finish(uint32_t engine, rocprofd_trace_status_t status) = 0;
  // Nobody will get the rest.
  virtual bool abandoned() const = 0;
};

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

  // Once Stop has completed.
  virtual void Read(StreamSink& sink) = 0;
};

std::unique_ptr<TracePrograms> MakeBuiltinPrograms(const GpuAllocator& allocator,
                                                   const abi::TraceSettings& settings);
std::unique_ptr<TracePrograms> MakeAqlprofilePrograms(const GpuAllocator& allocator,
                                                      const abi::TraceSettings& settings,
                                                      AqlprofileLibrary& library);

}  // namespace rocprofd::agent
