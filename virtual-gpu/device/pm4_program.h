// One run through a buffer of PM4 commands. Every XCC runs each command, unless a PRED_EXEC before
// it names only some. An AqlQueue owns it, on the engine's thread.
#pragma once

#include <bitset>
#include <cstdint>

#include "virtual-gpu/device/device.h"
#include "virtual-gpu/device/dwords.h"

namespace rocprofd::vgpu {

class Pm4Program {
 public:
  // `jump` is the INDIRECT_BUFFER command that points to the buffer.
  Pm4Program(Dwords jump, const GpuMemory& memory, Device& device,
             PerfcountEnable& perfcount_enable);

  // Runs until the end, and returns true, or until a command has to wait.
  bool Resume();

 private:
  using Xccs = std::bitset<8>;

  Dwords NextCommand() const;
  Xccs ActiveXccs() const;
  bool Execute(Dwords command);

  void Swap(Dwords command);
  void Write(Dwords command);
  void CopyValue(Dwords command);
  void CopyBytes(Dwords command);
  bool IsOver(Dwords wait) const;

  void WriteRegisters(Dwords command, uint32_t space);
  void WriteRegister(uint32_t address, uint32_t value);
  uint32_t ReadRegister(uint32_t address) const;

  const GpuMemory& memory_;
  Device& device_;
  PerfcountEnable& perfcount_enable_;  // The queue owns it.
  uint64_t address_;
  uint64_t dwords_;
  uint64_t position_ = 0;
  uint64_t predicated_until_ = 0;
  Xccs predicate_;
  uint64_t atomic_result_ = 0;
};

}  // namespace rocprofd::vgpu
