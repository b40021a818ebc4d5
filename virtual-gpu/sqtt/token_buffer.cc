#include "virtual-gpu/sqtt/token_buffer.h"

#include <cstring>

#include "virtual-gpu/device/clock.h"

namespace rocprofd::vgpu {
namespace {

constexpr uint64_t kCyclesPerStep = 4;
constexpr uint64_t kMaxStepsPerToken = 255;
constexpr uint64_t kTimeReset = 1 << 13;

constexpr uint64_t BytesOf(Token type) {
  switch (type) {
    case Token::kTimestamp:
    case Token::kRegister:
    case Token::kCounters:
      return 8;
    case Token::kComputeRegister:
      return 6;
    case Token::kWaveStart:
    case Token::kIssue:
      return 4;
    default:
      return 2;
  }
}

}  // namespace

TokenBuffer::TokenBuffer(const GpuMemory& memory, uint64_t base, uint64_t capacity,
                         uint32_t token_mask)
    : memory_(memory), base_(base), capacity_(capacity), token_mask_(token_mask) {
  Bytes();
  // Decoders set their clock by the first timestamp, and follow the later ones.
  ResetTime(ToCycles(NowNs()));
  ResetTime(cycle_ + 2 * kCyclesPerStep);
}

void TokenBuffer::AdvanceTo(uint64_t cycle) {
  if (cycle < cycle_ + kCyclesPerStep) return;
  const uint64_t steps = (cycle - cycle_) / kCyclesPerStep;
  if (steps > kMaxStepsPerToken) return ResetTime(cycle);
  Write(Token::kMisc, steps << 4);
  cycle_ += steps * kCyclesPerStep;
}

void TokenBuffer::Write(Token type, uint64_t fields) {
  if (full_ || !(token_mask_ >> static_cast<uint32_t>(type) & 1)) return;
  full_ = size_ + BytesOf(type) > capacity_;
  if (full_) return;
  const uint64_t token = fields | static_cast<uint64_t>(type);
  std::memcpy(&Bytes()[size_], &token, BytesOf(type));
  size_ += BytesOf(type);
}

// Zeros are tokens that say nothing.
void TokenBuffer::Flush() {
  const uint64_t padding = -size_ % kLineBytes;
  std::memset(Bytes().data() + size_, 0, padding);
  size_ += padding;
}

// The buffer is looked up each time, so that freeing it while it is in use is a fault.
std::span<std::byte> TokenBuffer::Bytes() const {
  return memory_.Bytes(base_, capacity_, "a thread-trace buffer");
}

void TokenBuffer::ResetTime(uint64_t cycle) {
  cycle_ = cycle - cycle % kCyclesPerStep;
  Write(Token::kMisc, kTimeReset);
  Write(Token::kTimestamp, cycle_ << 16);
}

}  // namespace rocprofd::vgpu
