#include "virtual-gpu/waves/shader_array.h"

#include <algorithm>
#include <bit>

#include "virtual-gpu/device/clock.h"
#include "virtual-gpu/device/registers.h"
#include "virtual-gpu/node/files.h"

namespace rocprofd::vgpu {
namespace {

constexpr uint32_t kFirstComputeVmid = 3;
constexpr uint32_t kComputeVmids = 13;
constexpr uint64_t kQuantumNs = 50'000'000;

}  // namespace

std::optional<uint32_t> ShaderArray::Process::Add(const RunningKernel& kernel) {
  const uint32_t index = std::countr_one(running_.load());
  if (index == kernels_.size()) return std::nullopt;
  ++changes_;
  kernels_[index] = kernel;
  running_ |= 1U << index;
  return index;
}

void ShaderArray::Create(const Node& node, const GpuIdentity& gpu) {
  ShaderArray& array = Map(node, gpu);
  array.bank_selector_ = GfxIndex::kBroadcast;
  for (Process& process : array.processes_) process.life_.Initialize();
}

ShaderArray& ShaderArray::Map(const Node& node, const GpuIdentity& gpu) {
  const auto path = node.SharedDirectory() / ("waves-" + std::to_string(gpu.index));
  return *static_cast<ShaderArray*>(MapShared(path, sizeof(ShaderArray)));
}

ShaderArray::Process* ShaderArray::AddProcess(uint32_t pasid) {
  for (uint32_t index = 0; index < processes_.size(); ++index) {
    Process& process = processes_[index];
    if (process.life_.IsHeld() || !process.life_.TryLock()) continue;
    process.running_ = 0;
    process.pasid_ = pasid;
    for (uint32_t used = processes_used_; used <= index;) {
      if (processes_used_.compare_exchange_weak(used, index + 1)) break;
    }
    return &process;
  }
  return nullptr;
}

std::optional<uint32_t> ShaderArray::VmidOf(uint32_t index, uint64_t now_ns) const {
  if (!processes_[index].life_.IsHeld()) return std::nullopt;
  const uint32_t turn =
      (index + now_ns / kQuantumNs) % std::max(processes_used_.load(), kComputeVmids);
  return turn < kComputeVmids ? std::optional(kFirstComputeVmid + turn) : std::nullopt;
}

uint32_t ShaderArray::PasidOf(uint32_t vmid) const {
  const uint64_t now_ns = NowNs();
  for (uint32_t index = 0; index < processes_used_; ++index) {
    if (VmidOf(index, now_ns) == vmid) return processes_[index].pasid_;
  }
  return 0;
}

bool ShaderArray::HasWavesOf(uint32_t pasid) const {
  const uint64_t now_ns = NowNs();
  for (uint32_t index = 0; index < processes_used_; ++index) {
    const Process& process = processes_[index];
    if (process.pasid_ != pasid || !process.life_.IsHeld()) continue;
    for (uint32_t rest = process.running_; rest != 0; rest &= rest - 1) {
      const RunningKernel& kernel = process.kernels_[std::countr_zero(rest)];
      if (kernel.start_ns <= now_ns && now_ns < kernel.end_ns) return true;
    }
  }
  return false;
}

std::optional<ShaderArray::Wave> ShaderArray::WaveIn(const WaveSlot& slot) const {
  if (slot.wave >= kSlotsPerSimd - 1) return std::nullopt;
  const uint64_t now_ns = NowNs();
  const uint64_t place = Scramble(uint64_t{slot.xcc} << 32 | slot.HardwareId(0));
  std::optional<Wave> wave;
  uint64_t best_claim = 0;
  for (uint32_t index = 0; index < processes_used_; ++index) {
    const Process& process = processes_[index];
    const std::optional<uint32_t> vmid = VmidOf(index, now_ns);
    const uint32_t changes = process.changes_;
    for (uint32_t rest = vmid ? process.running_.load() : 0; rest != 0; rest &= rest - 1) {
      const int which = std::countr_zero(rest);
      const RunningKernel kernel = process.kernels_[which];
      std::atomic_thread_fence(std::memory_order_acquire);
      const uint64_t claim = Scramble(place + index * process.kernels_.size() + which);
      const bool runs = kernel.start_ns <= now_ns && now_ns < kernel.end_ns;
      if (!runs || claim < best_claim || process.changes_ != changes) continue;
      best_claim = claim;
      wave = {vmid.value_or(0), kernel.pcs.Draw(Scramble(place + now_ns))};
    }
  }
  return wave;
}

}  // namespace rocprofd::vgpu
