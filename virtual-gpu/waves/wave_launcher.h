// Gives one process's kernels their waves: others find them in the GPU's slots, and the process's
// own trap handler samples them. Used on the engine's thread, or while that is paused. The Device
// owns it.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "virtual-gpu/device/address_space.h"
#include "virtual-gpu/device/event_table.h"
#include "virtual-gpu/waves/shader_array.h"

namespace rocprofd::vgpu {

// How a process has asked one GPU to trap its waves.
struct Sampler {
  uint64_t handler_memory = 0;  // The TMA.
  uint64_t interval_ns = 0;     // 0 while it is stopped.
  uint64_t next_ns = 0;
  bool is_stochastic = false;  // The hardware traps them by itself, and takes a snapshot first.
};

class WaveLauncher {
 public:
  // The waves of one dispatch.
  class Waves {
   public:
    Waves(WaveLauncher& launcher, const GpuMemory& memory, const RunningKernel& kernel,
          uint64_t correlation);
    Waves(const Waves&) = delete;
    Waves& operator=(const Waves&) = delete;
    ~Waves();

    // Takes the samples that fell due before `until_ns`.
    void Trap(uint64_t until_ns, EventTable& events);

   private:
    void SampleEveryCu(uint64_t tick, uint64_t buffers, EventTable& events) const;

    const Architecture& architecture_;
    const GpuMemory& memory_;
    Sampler& sampler_;
    const RunningKernel kernel_;
    const uint64_t correlation_;
    ShaderArray::Process* const process_;
    const std::optional<uint32_t> index_;
  };

  explicit WaveLauncher(const Node& node)
      : node_(node), architecture_(node.ReadHardware().architecture) {}

  Sampler& sampler(const GpuIdentity& gpu) { return samplers_[gpu.index]; }

 private:
  ShaderArray::Process* ProcessOn(const GpuIdentity& gpu);

  const Node& node_;
  const Architecture& architecture_;
  std::array<std::optional<ShaderArray::Process*>, kMaxGpus> processes_;
  std::array<Sampler, kMaxGpus> samplers_;
};

}  // namespace rocprofd::vgpu
