// The thread-trace hardware. The Device owns the TraceUnits, for the engine's thread.
#pragma once

#include <hsa/hsa.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "virtual-gpu/device/kernel_catalog.h"
#include "virtual-gpu/device/registers.h"
#include "virtual-gpu/sqtt/token_buffer.h"

namespace rocprofd::vgpu {

// The SQ_THREAD_TRACE registers of one GPU, which exist once per shader engine, and what they do.
// A trace sees only the kernels of the process that started it.
class TraceUnit {
 public:
  // While a trace is on, a file in `shared_directory` says so to the node's other processes.
  TraceUnit(const GpuMemory& memory, const Architecture& architecture,
            const std::filesystem::path& shared_directory);

  static bool Has(uint32_t address);
  void Write(uint32_t xcc, uint32_t address, uint32_t value);
  uint32_t Read(uint32_t xcc, uint32_t address) const;

  void OnKernelEnded(const Kernel& kernel, const hsa_kernel_dispatch_packet_t& packet,
                     uint64_t start_ns, uint64_t end_ns);

 private:
  struct ShaderEngine {
    uint32_t index;
    std::map<uint32_t, uint32_t> registers;
    std::optional<TokenBuffer> buffer;  // While it is on.
    uint64_t on_since_ns = 0;
    uint64_t waves = 0;
    std::vector<std::string> quoted_kernels;
  };

  void Write(ShaderEngine& engine, uint32_t address, uint32_t value);
  void SwitchOn(ShaderEngine& engine);
  void SwitchOff(ShaderEngine& engine);
  std::filesystem::path OnFile(const ShaderEngine& engine) const;

  const GpuMemory memory_;
  const Architecture& architecture_;
  const std::filesystem::path shared_directory_;
  std::vector<ShaderEngine> engines_;  // The engines of XCC 0 come first.
  std::vector<GfxIndex> selections_;   // By XCC.
};

// The trace units of a process's GPUs. Each is made when a command first touches its registers.
class TraceUnits {
 public:
  explicit TraceUnits(const Node& node) : shared_directory_(node.SharedDirectory()) {}

  TraceUnit& Of(const GpuMemory& memory, const Architecture& architecture) {
    return units_.try_emplace(memory.gpu().index, memory, architecture, shared_directory_)
        .first->second;
  }
  TraceUnit* Find(const GpuIdentity& gpu) {
    const auto unit = units_.find(gpu.index);
    return unit == units_.end() ? nullptr : &unit->second;
  }

 private:
  std::filesystem::path shared_directory_;
  std::map<uint32_t, TraceUnit> units_;
};

}  // namespace rocprofd::vgpu
