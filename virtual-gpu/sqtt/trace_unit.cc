#include "virtual-gpu/sqtt/trace_unit.h"

#include <unistd.h>

#include <cstdlib>
#include <utility>

#include "virtual-gpu/device/clock.h"
#include "virtual-gpu/device/fault.h"
#include "virtual-gpu/device/workgroups.h"
#include "virtual-gpu/node/environment.h"
#include "virtual-gpu/node/files.h"
#include "virtual-gpu/sqtt/trace_log.h"
#include "virtual-gpu/sqtt/wave_tokens.h"

namespace rocprofd::vgpu {
namespace {

enum Register : uint32_t {
  // AMD's library polls this where it means kStatus, with a test that always passes.
  kMistakenStatus = 0x338,
  kBase = 0xc330,
  kSize,
  kMask,
  kTokenMask,
  kPerfMask,
  kControl,
  kMode,
  kBase2,
  kTokenMask2,
  kWritePointer,
  kStatus,
  kHighWater,
  kCounter,
  kUserData2 = 0xc342,
  kUserData3,
  kFirstCounterSelect = 0xd9c0,
  kCounterControl = 0xd9e0,
  kCounterMask,
};

constexpr uint32_t kMaxCounters = 8;
constexpr uint32_t kResetBuffer = 1U << 31;
constexpr uint32_t kStatusFault = 1U << 28;
constexpr uint32_t kStatusBusy = 1U << 30;
constexpr uint32_t kStatusFull = 1U << 31;
constexpr uint32_t kPageShift = 12;
constexpr uint32_t kSizeBits = 22;
constexpr uint64_t kUserDataRegisterToken = 3 << 10 | 1 << 15;

bool IsOn(uint32_t mode) { return (mode >> 21 & 3) != 0; }

bool IsModelled(uint32_t address) {
  return (address >= kBase && address <= kCounter) ||
         address - kFirstCounterSelect < kMaxCounters || address == kUserData2 ||
         address == kUserData3 || address == kCpPerfmonControl || address == kCounterControl ||
         address == kCounterMask || address == kPerfmonClockControl ||
         address == kComputePerfcountEnable;
}

TraceFocus FocusOf(std::map<uint32_t, uint32_t>& registers) {
  TraceFocus focus{.compute_unit = registers[kMask] & 0x1f,
                   .simd_mask = registers[kMask] >> 8 & 0xf,
                   .counter_period = (registers[kCounterControl] >> 8 & 0x1f) + 1};
  for (uint32_t i = 0; i < kMaxCounters && registers[kCpPerfmonControl] == 1; ++i) {
    if (registers[kFirstCounterSelect + i] != 0) focus.counters = i + 1;
  }
  return focus;
}

}  // namespace

TraceUnit::TraceUnit(const GpuMemory& memory, const Architecture& architecture,
                     const std::filesystem::path& shared_directory)
    : memory_(memory),
      architecture_(architecture),
      shared_directory_(shared_directory),
      selections_(architecture.xccs) {
  for (uint32_t i = 0; i < architecture.xccs * architecture.shader_engines; ++i) {
    engines_.push_back({.index = i});
  }
}

bool TraceUnit::Has(uint32_t address) { return address == kGrbmGfxIndex || IsModelled(address); }

void TraceUnit::Write(uint32_t xcc, uint32_t address, uint32_t value) {
  if (address == kGrbmGfxIndex) {
    const GfxIndex chosen{value};
    if (!chosen.all_engines() && chosen.engine() >= architecture_.shader_engines) {
      Fault("GRBM_GFX_INDEX selects shader engine %u, which does not exist", chosen.engine());
    }
    selections_[xcc] = chosen;
    return;
  }
  if (!IsModelled(address)) Fault("writing register %#x is not modelled", address);
  for (uint32_t i = 0; i < architecture_.shader_engines; ++i) {
    if (selections_[xcc].all_engines() || selections_[xcc].engine() == i) {
      Write(engines_[xcc * architecture_.shader_engines + i], address, value);
    }
  }
}

uint32_t TraceUnit::Read(uint32_t xcc, uint32_t address) const {
  if (address == kMistakenStatus) return 0;
  if (!IsModelled(address)) Fault("reading register %#x is not modelled", address);
  if (selections_[xcc].all_engines())
    Fault("register %#x is read with no engine selected", address);
  const auto& registers =
      engines_[xcc * architecture_.shader_engines + selections_[xcc].engine()].registers;
  return registers.contains(address) ? registers.at(address) : 0;
}

void TraceUnit::OnKernelEnded(const Kernel& kernel, const hsa_kernel_dispatch_packet_t& packet,
                              uint64_t start_ns, uint64_t end_ns) {
  for (ShaderEngine& engine : engines_) {
    if (!engine.buffer || start_ns < engine.on_since_ns) continue;
    const EngineWork work{
        .start_ns = start_ns,
        .end_ns = end_ns,
        .code_address = kernel.pcs.entry,
        .workgroups = ShareOf(WorkgroupCount(packet), engine.index, engines_.size()),
        .waves_per_workgroup = WavesPerWorkgroup(packet),
        .compute_units = architecture_.cus_per_engine};
    engine.waves += WriteWaves(work, FocusOf(engine.registers), *engine.buffer);
    if (!engine.buffer->full()) engine.quoted_kernels.push_back(kernel.quoted_name);
  }
}

void TraceUnit::Write(ShaderEngine& engine, uint32_t address, uint32_t value) {
  const bool configures = address == kBase || address == kSize || address == kMask;
  if (configures && access(OnFile(engine).c_str(), F_OK) == 0) {
    Fault("register %#x of shader engine %u is written while a trace is on", address, engine.index);
  }
  engine.registers[address] = value;
  if (address == kMode) {
    IsOn(value) ? SwitchOn(engine) : SwitchOff(engine);
  } else if (address == kControl && value & kResetBuffer) {
    engine.registers[kWritePointer] = 0;
  } else if ((address == kUserData2 || address == kUserData3) && engine.buffer) {
    engine.buffer->Write(Token::kRegister,
                         kUserDataRegisterToken | address << 16 | uint64_t{value} << 32);
  }
}

void TraceUnit::SwitchOn(ShaderEngine& engine) {
  auto& registers = engine.registers;
  if (engine.buffer) Fault("shader engine %u is told to trace twice", engine.index);
  if (registers[kSize] == 0 || registers[kSize] >> kSizeBits != 0) {
    Fault("a thread-trace buffer has a size of %u pages", registers[kSize]);
  }
  const uint64_t base = (uint64_t{registers[kBase2]} << 32 | registers[kBase]) << kPageShift;
  engine.on_since_ns = NowNs();
  engine.buffer.emplace(memory_, base, uint64_t{registers[kSize]} << kPageShift,
                        registers[kTokenMask]);
  registers[kStatus] |= kStatusBusy;
  WriteFile(OnFile(engine), std::to_string(getpid()));
}

void TraceUnit::SwitchOff(ShaderEngine& engine) {
  if (engine.buffer) {
    TokenBuffer& buffer = *engine.buffer;
    buffer.Flush();
    engine.registers[kWritePointer] = buffer.size() / TokenBuffer::kLineBytes;
    engine.registers[kStatus] &= ~kStatusBusy;
    if (buffer.full()) engine.registers[kStatus] |= kStatusFull;
    if (getenv(kTraceFaultVariable)) engine.registers[kStatus] |= kStatusFault;
    LogTrace({.gpu_id = memory_.gpu().gpu_id,
              .shader_engine = engine.index,
              .capacity = uint64_t{engine.registers[kSize]} << kPageShift,
              .bytes = buffer.Written(),
              .full = buffer.full(),
              .waves = std::exchange(engine.waves, 0),
              .quoted_kernels = std::exchange(engine.quoted_kernels, {})});
    buffer.LeaveInCache();
    engine.buffer.reset();
  }
  unlink(OnFile(engine).c_str());
}

std::filesystem::path TraceUnit::OnFile(const ShaderEngine& engine) const {
  return shared_directory_ /
         ("sqtt-" + std::to_string(memory_.gpu().gpu_id) + "-" + std::to_string(engine.index));
}

}  // namespace rocprofd::vgpu
