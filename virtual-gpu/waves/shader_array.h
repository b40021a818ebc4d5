// What one GPU is running, in a file that all the node's processes map. No access blocks,
// so a stopped or killed process holds up no other.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "virtual-gpu/node/node.h"
#include "virtual-gpu/node/threads.h"
#include "virtual-gpu/waves/pc_distribution.h"

namespace rocprofd::vgpu {

// Turns consecutive numbers into ones that look random.
constexpr uint64_t Scramble(uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

struct WaveSlot {
  // The HW_ID register of a wave in this slot.
  uint32_t HardwareId(uint32_t vmid) const {
    constexpr uint32_t kComputeEngine = 1;
    return wave | simd << 4 | cu << 8 | engine << 13 | vmid << 20 | kComputeEngine << 30;
  }

  uint32_t xcc;
  uint32_t engine;
  uint32_t cu;
  uint32_t simd;
  uint32_t wave;
};

struct RunningKernel {
  uint64_t start_ns;
  uint64_t end_ns;
  PcDistribution pcs;
};

class ShaderArray {
 public:
  struct Wave {
    uint32_t vmid;
    uint64_t pc;
  };
  // The kernels that one process is running. The entry is free again when the thread that added it
  // ends.
  class Process {
   public:
    // Returns what Remove takes. With too many kernels at once, the further ones have no waves.
    std::optional<uint32_t> Add(const RunningKernel& kernel);
    void Remove(uint32_t index) { running_ &= ~(1U << index); }

   private:
    friend class ShaderArray;

    RobustMutex life_;
    std::atomic<uint32_t> pasid_;
    std::atomic<uint32_t> running_;  // A bit for each of `kernels_`.
    std::atomic<uint32_t> changes_;
    std::array<RunningKernel, 32> kernels_;
  };

  // Initializes the file, while the node is being built.
  static void Create(const Node& node, const GpuIdentity& gpu);
  // Each call makes a mapping, which stays unless the caller removes it.
  static ShaderArray& Map(const Node& node, const GpuIdentity& gpu);

  // Returns null if the table of processes is full.
  Process* AddProcess(uint32_t pasid);

  // The running kernels share the slots, and leave the last of each SIMD empty.
  std::optional<Wave> WaveIn(const WaveSlot& slot) const;
  bool HasWavesOf(uint32_t pasid) const;
  // Returns 0 if no process has the VMID now.
  uint32_t PasidOf(uint32_t vmid) const;

  // The register GRBM_GFX_INDEX, which the driver expects to find as it left it.
  std::atomic<uint32_t>& bank_selector() { return bank_selector_; }

 private:
  // The scheduler moves every process to another VMID each quantum, often to its neighbour's.
  std::optional<uint32_t> VmidOf(uint32_t index, uint64_t now_ns) const;

  std::atomic<uint32_t> bank_selector_;
  std::atomic<uint32_t> processes_used_;
  std::array<Process, 128> processes_;
};

}  // namespace rocprofd::vgpu
