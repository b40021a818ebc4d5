#include "agent-lib/thread_trace/command_buffer.h"

#include <algorithm>
#include <array>
#include <bit>
#include <stdexcept>

#include "agent-lib/thread_trace/pm4.h"

namespace rocprofd::agent {
namespace {

constexpr uint32_t kNopDwords = 2;
constexpr uint32_t kMaxSkippedDwords = 0x3ffe;
constexpr uint32_t kPm4Format = 1;
constexpr uint32_t kDwordsAfterJump = 10;
constexpr uint32_t kHeader = HSA_PACKET_TYPE_VENDOR_SPECIFIC | 1 << HSA_PACKET_HEADER_BARRIER;

}  // namespace

CommandBuffer::CommandBuffer(const GpuAllocator& allocator, uint32_t capacity_dwords,
                             uint32_t jump_flags)
    : memory_(allocator.Host(capacity_dwords * sizeof(uint32_t))),
      capacity_(capacity_dwords),
      jump_flags_(jump_flags) {}

void CommandBuffer::Assign(const std::vector<Commands>& programs) {
  size_ = 0;
  skips_.clear();
  for (const Commands& program : programs) {
    if (program.size() > kMaxSkippedDwords || size_ + kNopDwords + program.size() > capacity_) {
      throw std::runtime_error("the process has loaded too many code objects to mark them all");
    }
    skips_.push_back({size_, pm4::Header(pm4::kNop, 1 + program.size())});
    dwords()[size_++] = pm4::Header(pm4::kNop, 1);
    dwords()[size_++] = 0;
    size_ = std::ranges::copy(program, dwords() + size_).out - dwords();
  }
}

void CommandBuffer::Cancel() {
  for (const Skip& skip : skips_) {
    __atomic_store_n(&dwords()[skip.position], skip.header, __ATOMIC_SEQ_CST);
  }
}

AqlPacket CommandBuffer::NewPacket() {
  const auto address = reinterpret_cast<uint64_t>(memory_.get());
  auto packet = std::bit_cast<AqlPacket>(std::array<uint32_t, 16>{
      kHeader | kPm4Format << 16, pm4::Header(pm4::kIndirectBuffer, 3), pm4::Low(address),
      pm4::High(address), jump_flags_ | size_, kDwordsAfterJump});
  packet.completion_signal = pending_.Add();
  return packet;
}

}  // namespace rocprofd::agent
