#include <algorithm>

#include "agent-lib/sources/thread_trace/trace_programs.h"
#include "agent-lib/sources/thread_trace/vram_reader.h"

namespace rocprofd::agent {
namespace {

constexpr uint32_t kValidAndStreamed = 0x10800000;

uint64_t AddressOf(const HsaMemory& memory) { return reinterpret_cast<uint64_t>(memory.get()); }

class BuiltinPrograms final : public TracePrograms {
 public:
  BuiltinPrograms(const GpuAllocator& allocator, const abi::TraceSettings& settings)
      : settings_(settings),
        reports_(allocator.Host(abi::kTracePageBytes)),
        reader_(allocator),
        buffer_(allocator.Vram(settings.buffer_bytes)) {}

  Commands Start() const override { return gfx9::StartProgram(settings_, AddressOf(buffer_)); }
  Commands Stop() const override {
    return gfx9::StopProgram(settings_, AddressOf(buffer_), AddressOf(reports_));
  }
  Commands Mark(const CodeMarker& marker) const override { return gfx9::MarkerProgram(marker); }
  uint32_t JumpFlags() const override { return kValidAndStreamed; }

  void Read(StreamSink& sink) override {
    for (const gfx9::Region& region : gfx9::RegionsOf(settings_, AddressOf(buffer_))) {
      const auto report = reinterpret_cast<gfx9::EngineReport*>(reports_.get())[region.engine];
      const uint64_t header = gfx9::StreamHeader(settings_, region.engine);
      sink.Append(region.engine, {reinterpret_cast<const char*>(&header), sizeof header});
      reader_.Append(region.engine, region.address,
                     std::min(report.bytes(), settings_.bytes_per_engine), sink);
      const bool full = report.full() || report.bytes() >= settings_.bytes_per_engine;
      sink.Finish(region.engine, report.faulted() ? ROCPROFD_TRACE_MEMORY_FAULT
                                 : full           ? ROCPROFD_TRACE_BUFFER_FULL
                                                  : ROCPROFD_TRACE_WHOLE);
    }
  }

 private:
  const abi::TraceSettings settings_;
  const HsaMemory reports_;
  const VramReader reader_;
  const HsaMemory buffer_;
};

}  // namespace

std::unique_ptr<TracePrograms> MakeBuiltinPrograms(const GpuAllocator& allocator,
                                                   const abi::TraceSettings& settings) {
  return std::make_unique<BuiltinPrograms>(allocator, settings);
}

}  // namespace rocprofd::agent
