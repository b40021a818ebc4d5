#include "virtual-gpu/waves/wave_launcher.h"

#include <hsa/amd_hsa_signal.h>

#include <algorithm>

#include "virtual-gpu/device/clock.h"
#include "virtual-gpu/device/fault.h"
#include "virtual-gpu/device/signals.h"
#include "virtual-gpu/node/process_entry.h"
#include "virtual-gpu/waves/issue_state.h"

namespace rocprofd::vgpu {
namespace {

// What the runtime's trap handler finds behind the TMA. Two buffers of samples follow.
struct SampleBuffers {
  struct Side {
    uint32_t written;
    uint32_t watermark;
    uint64_t signal;
  };
  uint64_t next;  // Bit 63 chooses the buffer.
  uint32_t capacity;
  uint32_t reserved0;
  Side sides[2];
  uint64_t reserved1[2];
};

struct Sample {
  uint64_t pc;
  uint64_t exec_mask;
  uint32_t workgroup[3];
  uint32_t wave_and_xcc;
  uint32_t hardware_id;
  IssueState snapshot;
  uint64_t ticks;
  uint64_t correlation;
};
static_assert(sizeof(SampleBuffers) == 64 && sizeof(Sample) == 64);

// More samples than this, owed at once, are more than any buffer holds.
constexpr uint64_t kMaxOwedSamples = 1 << 20;

void Append(const Sample& sample, uint64_t address, const GpuMemory& memory, EventTable& events) {
  auto& buffers = memory.At<SampleBuffers>(address, "the trap handler's buffers");
  const uint64_t next = std::atomic_ref(buffers.next).fetch_add(1);
  const uint64_t which = next >> 63;
  const uint64_t index = next << 1 >> 1;
  if (index >= buffers.capacity) return;  // The runtime counts it as lost.
  memory.At<Sample>(address + sizeof buffers + (which * buffers.capacity + index) * sizeof sample,
                    "a PC sample") = sample;
  SampleBuffers::Side& side = buffers.sides[which];
  if (++std::atomic_ref(side.written) != side.watermark) return;
  auto& signal = memory.At<amd_signal_t>(side.signal, "the trap handler's signal");
  StoreSignal(signal, 0, memory, events);
}

}  // namespace

ShaderArray::Process* WaveLauncher::ProcessOn(const GpuIdentity& gpu) {
  std::optional<ShaderArray::Process*>& process = processes_[gpu.index];
  if (!process) process = ShaderArray::Map(node_, gpu).AddProcess(ProcessEntry::Pasid());
  return *process;
}

WaveLauncher::Waves::Waves(WaveLauncher& launcher, const GpuMemory& memory,
                           const RunningKernel& kernel, uint64_t correlation)
    : architecture_(launcher.architecture_),
      memory_(memory),
      sampler_(launcher.sampler(memory.gpu())),
      kernel_(kernel),
      correlation_(correlation),
      process_(launcher.ProcessOn(memory.gpu())),
      index_(process_ ? process_->Add(kernel) : std::nullopt) {}

WaveLauncher::Waves::~Waves() {
  if (index_) process_->Remove(*index_);
}

void WaveLauncher::Waves::Trap(uint64_t until_ns, EventTable& events) {
  const uint64_t interval_ns = sampler_.interval_ns;
  if (interval_ns == 0) return;
  if (sampler_.handler_memory == 0) Fault("PC sampling is on, but its handler has no memory");
  // The handler's memory starts with the address of each method's buffers.
  const auto buffers = memory_.At<uint64_t>(
      sampler_.handler_memory + (sampler_.is_stochastic ? sizeof(uint64_t) : 0),
      "the trap handler's memory");
  const uint64_t first =
      (std::max(sampler_.next_ns, kernel_.start_ns) + interval_ns - 1) / interval_ns;
  const uint64_t end = (until_ns + interval_ns - 1) / interval_ns;
  if (first >= end) return;
  // A short interval asks for samples faster than this thread can make them. It must not fall ever
  // further behind, so it takes the latest, and the others never happen.
  const uint64_t ticks = std::min(end - first, kMaxOwedSamples / architecture_.ComputeUnits());
  for (uint64_t tick = end - ticks; tick < end; ++tick) SampleEveryCu(tick, buffers, events);
  sampler_.next_ns = end * interval_ns;
}

// A tick traps the same slot of every CU, and the next tick the next slot.
void WaveLauncher::Waves::SampleEveryCu(uint64_t tick, uint64_t buffers, EventTable& events) const {
  const uint32_t engines = architecture_.shader_engines;
  const uint32_t cus = architecture_.cus_per_engine;
  for (uint32_t cu = 0; cu < architecture_.ComputeUnits(); ++cu) {
    const WaveSlot slot = {.xcc = cu / cus / engines,
                           .engine = cu / cus % engines,
                           .cu = cu % cus,
                           .simd = static_cast<uint32_t>(tick % kSimdsPerCu)};
    const uint64_t random = Scramble(Scramble(tick) + cu);
    Sample sample = {.pc = kernel_.pcs.Draw(random),
                     .exec_mask = ~uint64_t{0},
                     .wave_and_xcc = slot.xcc << 8,
                     .hardware_id = slot.HardwareId(/*vmid=*/8),
                     .ticks = ToTicks(tick * sampler_.interval_ns),
                     .correlation = correlation_};
    if (sampler_.is_stochastic) {
      sample.snapshot =
          IssueState::Of(memory_.At<uint32_t>(sample.pc, "an instruction"), Scramble(random));
      sample.pc = sample.snapshot.IsValid() ? sample.pc + sample.snapshot.PcExcess() : 0;
    }
    Append(sample, buffers, memory_, events);
  }
}

}  // namespace rocprofd::vgpu
