#include "virtual-gpu/waves/shader_array.h"

#include <algorithm>
#include <bit>

#include "virtual-gpu/device/clock.h"
#include "virtual-gpu/node/files.h"

namespace rocprofd::vgpu {
namespace {

constexpr uint32_t kFirstComputeVmid = 3;
constexpr uint32_t kComputeVmids = 13;
constexpr uint64_t kQuantumNs = 50'000'000;
constexpr uint32_t kBroadcastToAllBanks = 0xe0000000;

}  // namespace

std::optional<uint32_t> ShaderArray::Seat::Add(const RunningKernel& kernel) {
  const uint32_t index = std::countr_one(running_.load());
  if (index == kernels_.size()) return std::nullopt;
  ++changes_;
  kernels_[index] = kernel;
  running_ |= 1U << index;
  return index;
}

void ShaderArray::Create(const Node& node, const GpuIdentity& gpu) {
  ShaderArray& array = Map(node, gpu);
  array.bank_selector_ = kBroadcastToAllBanks;
  for (Seat& seat : array.seats_) seat.life_.Initialize();
}

ShaderArray& ShaderArray::Map(const Node& node, const GpuIdentity& gpu) {
  const auto path = node.SharedDirectory() / ("waves-" + std::to_string(gpu.index));
  return *static_cast<ShaderArray*>(MapShared(path, sizeof(ShaderArray)));
}

ShaderArray::Seat* ShaderArray::TakeSeat(uint32_t pasid) {
  for (uint32_t index = 0; index < seats_.size(); ++index) {
    Seat& seat = seats_[index];
    if (seat.life_.IsHeld() || !seat.life_.TryLock()) continue;
    seat.running_ = 0;
    seat.pasid_ = pasid;
    for (uint32_t used = seats_used_; used <= index;) {
      if (seats_used_.compare_exchange_weak(used, index + 1)) break;
    }
    return &seat;
  }
  return nullptr;
}

std::optional<uint32_t> ShaderArray::VmidOf(uint32_t seat, uint64_t now_ns) const {
  if (!seats_[seat].life_.IsHeld()) return std::nullopt;
  const uint32_t turn = (seat + now_ns / kQuantumNs) % std::max(seats_used_.load(), kComputeVmids);
  return turn < kComputeVmids ? std::optional(kFirstComputeVmid + turn) : std::nullopt;
}

uint32_t ShaderArray::PasidOf(uint32_t vmid) const {
  const uint64_t now_ns = NowNs();
  for (uint32_t seat = 0; seat < seats_used_; ++seat) {
    if (VmidOf(seat, now_ns) == vmid) return seats_[seat].pasid_;
  }
  return 0;
}

bool ShaderArray::HasWavesOf(uint32_t pasid) const {
  const uint64_t now_ns = NowNs();
  for (uint32_t index = 0; index < seats_used_; ++index) {
    const Seat& seat = seats_[index];
    if (seat.pasid_ != pasid || !seat.life_.IsHeld()) continue;
    for (uint32_t rest = seat.running_; rest != 0; rest &= rest - 1) {
      const RunningKernel& kernel = seat.kernels_[std::countr_zero(rest)];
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
  for (uint32_t index = 0; index < seats_used_; ++index) {
    const Seat& seat = seats_[index];
    const std::optional<uint32_t> vmid = VmidOf(index, now_ns);
    const uint32_t changes = seat.changes_;
    for (uint32_t rest = vmid ? seat.running_.load() : 0; rest != 0; rest &= rest - 1) {
      const int which = std::countr_zero(rest);
      const RunningKernel kernel = seat.kernels_[which];
      std::atomic_thread_fence(std::memory_order_acquire);
      const uint64_t claim = Scramble(place + index * seat.kernels_.size() + which);
      const bool runs = kernel.start_ns <= now_ns && now_ns < kernel.end_ns;
      if (!runs || claim < best_claim || seat.changes_ != changes) continue;
      best_claim = claim;
      wave = {vmid.value_or(0), kernel.pcs.Draw(Scramble(place + now_ns))};
    }
  }
  return wave;
}

}  // namespace rocprofd::vgpu
