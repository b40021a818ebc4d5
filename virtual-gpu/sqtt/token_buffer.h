// The memory that one shader engine writes gfx9 tokens to. It does not wrap. A TraceUnit owns it,
// on the engine's thread.
#pragma once

#include <cstdint>
#include <span>

#include "virtual-gpu/device/address_space.h"

namespace rocprofd::vgpu {

enum class Token : uint32_t {
  kMisc = 0,
  kTimestamp = 1,
  kRegister = 2,
  kWaveStart = 3,
  kComputeRegister = 5,
  kWaveEnd = 6,
  kInstruction = 10,
  kIssue = 13,
  kCounters = 14,
};

class TokenBuffer {
 public:
  static constexpr uint64_t kLineBytes = 32;

  // `token_mask` has a bit for each type of token that is wanted.
  TokenBuffer(const GpuMemory& memory, uint64_t base, uint64_t capacity, uint32_t token_mask);

  // Later tokens carry this time, unless the clock is past it already.
  void AdvanceTo(uint64_t cycle);
  // `fields` are the token's bits from 5 up, in their places.
  void Write(Token type, uint64_t fields);
  // Pads the last line.
  void Flush();
  // Notes, when the trace ends, that the tokens have gone no further than the L2 cache.
  void LeaveInCache() const { memory_.LeaveInCache(base_, size_); }

  std::span<std::byte> Written() const { return Bytes().first(size_); }
  uint64_t size() const { return size_; }
  uint64_t cycle() const { return cycle_; }
  bool full() const { return full_; }

 private:
  std::span<std::byte> Bytes() const;
  void ResetTime(uint64_t cycle);

  GpuMemory memory_;
  uint64_t base_;
  uint64_t capacity_;
  uint32_t token_mask_;
  uint64_t size_ = 0;
  uint64_t cycle_ = 0;
  bool full_ = false;
};

}  // namespace rocprofd::vgpu
