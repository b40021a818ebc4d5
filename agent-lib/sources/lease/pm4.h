// Builds the PM4 commands of a compute queue.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <vector>

namespace rocprofd::agent {

using Commands = std::vector<uint32_t>;

namespace pm4 {

enum Opcode : uint32_t {
  kPredicatedExecution = 0x23,
  kWaitRegister = 0x3c,
  kIndirectBuffer = 0x3f,
  kCopyData = 0x40,
  kEventWrite = 0x46,
  kAcquireMemory = 0x58,
  kSetShaderRegister = 0x76,
  kSetConfigRegister = 0x79,
};

constexpr uint32_t Header(Opcode opcode, uint32_t body_dwords) {
  return 0xc0000000 | (body_dwords - 1) << 16 | opcode << 8;
}
constexpr uint32_t Low(uint64_t value) { return value; }
constexpr uint32_t High(uint64_t value) { return value >> 32; }

class Builder {
 public:
  void Set(uint32_t address, uint32_t value) { Add(kSetConfigRegister, {address - 0xc000, value}); }
  void SetForQueue(uint32_t address, uint32_t value) {
    Add(kSetShaderRegister, {address - 0x2c00, value});
  }
  // The next two methods write a register that Set() may not.
  void CopyToRegister(uint32_t address, uint32_t value) {
    Add(kCopyData, {kFromImmediate, value, 0, address, 0});
  }
  void CopyToPrivilegedRegister(uint32_t address, uint32_t value) {
    Add(kCopyData, {kFromImmediate | kToPrivilegedRegister, value, 0, address, 0});
  }
  void CopyToMemory(uint32_t address, uint64_t destination) {
    Add(kCopyData, {kToMemoryConfirmed, address, 0, Low(destination), High(destination)});
  }
  void WaitWhileEqual(uint32_t address, uint32_t mask, uint32_t value) {
    Add(kWaitRegister, {kNotEqual, address, 0, value, mask, /*poll interval*/ 4});
  }
  void DrainCompute() { Add(kEventWrite, {kComputePartialFlush}); }
  void FlushCaches(uint64_t address, uint64_t size) {
    const uint64_t lines = (address % 256 + size + 255) / 256;
    Add(kAcquireMemory, {kAllCaches, Low(lines), High(lines), Low(address >> 8), High(address >> 8),
                         /*poll interval*/ 0x10});
  }

  // Only that XCC runs what `build` adds.
  template <typename Build>
  void OnlyOn(uint32_t xcc, Build build) {
    Add(kPredicatedExecution, {1U << xcc << 24});
    const size_t first = dwords_.size();
    build();
    dwords_[first - 1] |= dwords_.size() - first;
  }

  Commands Take() { return std::move(dwords_); }

 private:
  static constexpr uint32_t kFromImmediate = 5;
  static constexpr uint32_t kToPrivilegedRegister = 4 << 8;
  static constexpr uint32_t kToMemoryConfirmed = 0x02102500;
  static constexpr uint32_t kNotEqual = 4;
  static constexpr uint32_t kComputePartialFlush = 0x407;
  static constexpr uint32_t kAllCaches = 0x28c40000;

  void Add(Opcode opcode, std::initializer_list<uint32_t> body) {
    dwords_.push_back(Header(opcode, body.size()));
    dwords_.insert(dwords_.end(), body);
  }

  Commands dwords_;
};

}  // namespace pm4
}  // namespace rocprofd::agent
