#include "agent-lib/sources/counters/dispatch_counter.h"

#include "agent-lib/sources/lease/gpu_registers.h"

namespace rocprofd::agent {
namespace {

constexpr uint32_t kEnableDwords = 3;

}  // namespace

DispatchCounter::DispatchCounter(AqlprofileLibrary& library, const GpuAllocator& allocator,
                                 const abi::CounterSettings& settings)
    : passes_(library, allocator, settings),
      enable_(allocator, kEnableDwords, passes_.jump_flags()) {
  pm4::Builder out;
  out.SetForQueue(registers::kComputePerfcountEnable, 1);
  enable_.Assign({out.Take()});
}

void DispatchCounter::Read(StreamSink& sink) {
  const std::span<const uint64_t> values = passes_.Values();
  sink.Append(0, {reinterpret_cast<const char*>(values.data()), values.size_bytes()});
  sink.Finish(0, ROCPROFD_TRACE_WHOLE);
}

AqlPacket DispatchCounter::NewPacket() {
  AqlPacket packet = enable_.packet();
  packet.completion_signal = enabling_.Add();
  return packet;
}

}  // namespace rocprofd::agent
