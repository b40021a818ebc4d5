#include "agent-lib/sources/lease/command_buffer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>

namespace rocprofd::agent {
namespace {

constexpr auto kPm4Format = static_cast<uint32_t>(AmdFormat::kPm4);
constexpr uint32_t kDwordsAfterJump = 10;
constexpr uint32_t kHeader = HSA_PACKET_TYPE_VENDOR_SPECIFIC | kBarrierBit;

}  // namespace

AqlPacket JumpPacket(uint64_t address, uint32_t length_and_flags) {
  return std::bit_cast<AqlPacket>(std::array<uint32_t, 16>{
      kHeader | kPm4Format << 16, pm4::Header(pm4::kIndirectBuffer, 3), pm4::Low(address),
      pm4::High(address), length_and_flags, kDwordsAfterJump});
}

CommandBuffer::CommandBuffer(const GpuAllocator& allocator, uint32_t capacity_dwords,
                             uint32_t jump_flags)
    : memory_(allocator.Host(capacity_dwords * sizeof(uint32_t))),
      capacity_(capacity_dwords),
      jump_flags_(jump_flags) {}

void CommandBuffer::Assign(const std::vector<Commands>& programs) {
  size_ = 0;
  for (const Commands& program : programs) {
    if (size_ + program.size() > capacity_) {
      throw std::runtime_error("the process has loaded too many code objects to mark them all");
    }
    size_ = std::ranges::copy(program, dwords() + size_).out - dwords();
  }
}

}  // namespace rocprofd::agent
