// The registers of one GPU that show its waves. Registers are numbered in dwords. Touching one that
// is not modelled is a fault, and so is any command to a wave. The preload's hooks own it.
#pragma once

#include <cstdint>
#include <span>

#include "virtual-gpu/waves/shader_array.h"

namespace rocprofd::vgpu {

class WaveRegisters {
 public:
  static constexpr size_t kWaveDwords = 16;

  WaveRegisters(const Node& node, const GpuIdentity& gpu)
      : architecture_(node.ReadHardware().architecture), array_(ShaderArray::Map(node, gpu)) {}

  uint32_t Read(uint32_t number) const;
  void Write(uint32_t number, uint32_t value);

  // What the driver's wave files give.
  void DumpWave(const WaveSlot& slot, uint32_t shader_array,
                std::span<uint32_t, kWaveDwords> dump) const;

 private:
  uint32_t ReadIndirect() const;

  const Architecture& architecture_;
  ShaderArray& array_;
  uint32_t indirect_index_ = 0;
};

}  // namespace rocprofd::vgpu
