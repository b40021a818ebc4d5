#include "virtual-gpu/device/sdma_queue.h"

#include <cinttypes>

#include "virtual-gpu/device/fault.h"

namespace rocprofd::vgpu {
namespace {

constexpr Field kOpcode = {0, 0, 8};
constexpr Field kSubOpcode = {0, 8, 8};

struct Nop {
  static constexpr uint32_t kId = 0;
  static constexpr Field kPadding = {0, 16, 14};
};
struct LinearCopy {
  static constexpr uint32_t kId = 1, kSubId = 0, kDwords = 7;
  static constexpr Field kLastByte = {1, 0, 30};
  static constexpr WideField kSource = {3}, kDestination = {5};
};
struct RectangleCopy {
  static constexpr uint32_t kSubId = 4, kDwords = 13;
  static constexpr Field kElementShift = {0, 29, 3};
  static constexpr Field kLastX = {11, 0, 14}, kLastY = {11, 16, 14}, kLastZ = {12, 0, 11};
  // Each side is described by the same five words.
  static constexpr uint32_t kSourceWord = 1, kDestinationWord = 6;
  static constexpr WideField kBase = {0};
  static constexpr Field kX = {2, 0, 14}, kY = {2, 16, 14}, kZ = {3, 0, 11};
  static constexpr Field kPitchLessOne = {3, 13, 19}, kSliceLessOne = {4, 0, 28};
};
struct Fence {
  static constexpr uint32_t kId = 5, kDwords = 4;
  static constexpr WideField kAddress = {1};
  static constexpr Field kValue = {3};
};
struct Trap {
  static constexpr uint32_t kId = 6, kDwords = 2;
  static constexpr Field kEvent = {1, 0, 28};
};
struct Poll {
  static constexpr uint32_t kId = 8, kDwords = 6, kEqual = 3;
  static constexpr Field kFunction = {0, 28, 3}, kIsMemory = {0, 31, 1}, kValue = {3}, kMask = {4};
  static constexpr WideField kAddress = {1};
};
struct Atomic {
  static constexpr uint32_t kId = 10, kDwords = 8, kAdd64 = 47;
  static constexpr Field kOperation = {0, 25, 7};
  static constexpr WideField kAddress = {1}, kOperand = {3};
};
struct ConstantFill {
  static constexpr uint32_t kId = 11, kDwords = 5, kPatternWord = 3;
  static constexpr WideField kAddress = {1};
  static constexpr Field kLastDword = {4, 2, 20};
};
struct Timestamp {
  static constexpr uint32_t kId = 13, kDwords = 3;
  static constexpr WideField kAddress = {1};
};

uint64_t PacketDwords(Dwords header) {
  switch (kOpcode.In(header)) {
    case Nop::kId:
      return 1 + Nop::kPadding.In(header);
    case LinearCopy::kId:
      if (kSubOpcode.In(header) == LinearCopy::kSubId) return LinearCopy::kDwords;
      if (kSubOpcode.In(header) == RectangleCopy::kSubId) return RectangleCopy::kDwords;
      break;
    case Fence::kId:
      return Fence::kDwords;
    case Trap::kId:
      return Trap::kDwords;
    case Poll::kId:
      return Poll::kDwords;
    case Atomic::kId:
      if (Atomic::kOperation.In(header) == Atomic::kAdd64) return Atomic::kDwords;
      break;
    case ConstantFill::kId:
      return ConstantFill::kDwords;
    case Timestamp::kId:
      return Timestamp::kDwords;
    default:
      break;
  }
  Fault("the SDMA packet with header %#x is not modelled", header[0]);
}

bool IsPollOver(Dwords packet, const GpuMemory& memory) {
  if (!Poll::kIsMemory.In(packet)) return true;  // Flushes a cache that does not exist here.
  if (Poll::kFunction.In(packet) != Poll::kEqual) Fault("SDMA polls only for equality here");
  const uint32_t value = memory.AtomicAt<uint32_t>(Poll::kAddress.In(packet), "an SDMA poll");
  return (value & Poll::kMask.In(packet)) == Poll::kValue.In(packet);
}

}  // namespace

// Its producers take turns, so unlike an AQL queue's, this doorbell never goes back.
void SdmaQueue::OnDoorbell(uint64_t value) {
  const uint64_t written = memory_.AtomicAt<uint64_t>(ring_.write_pointer, "a write pointer");
  if (value < write_position_ || value > written || value % sizeof(uint32_t) != 0 ||
      value - read_position_ > ring_.bytes) {
    Fault("an SDMA doorbell went from %" PRIu64 " to %" PRIu64 ", with the pointers at %" PRIu64
          " and %" PRIu64,
          write_position_, value, read_position_, written);
  }
  write_position_ = value;
}

bool SdmaQueue::IsUnrung() const {
  return read_position_ == write_position_ && memory_.Find(ring_.write_pointer, sizeof(uint64_t)) &&
         memory_.AtomicAt<uint64_t>(ring_.write_pointer, "a write pointer") > write_position_;
}

bool SdmaQueue::Step() {
  if (read_position_ >= write_position_) return false;
  const Dwords packet = Peek(PacketDwords(Peek(1)));
  if (packet.size_bytes() > write_position_ - read_position_) {
    Fault("an SDMA doorbell was rung for half of the packet with header %#x", packet[0]);
  }
  if (!Execute(packet)) return false;
  read_position_ += packet.size_bytes();
  memory_.AtomicAt<uint64_t>(ring_.read_pointer, "a read pointer") = read_position_;
  return true;
}

Dwords SdmaQueue::Peek(uint64_t dwords) const {
  const auto bytes = memory_.Bytes(ring_.base + read_position_ % ring_.bytes,
                                   dwords * sizeof(uint32_t), "an SDMA packet");
  return {reinterpret_cast<const uint32_t*>(bytes.data()), dwords};
}

bool SdmaQueue::Execute(Dwords packet) const {
  switch (kOpcode.In(packet)) {
    case LinearCopy::kId:
      if (kSubOpcode.In(packet) == RectangleCopy::kSubId) {
        CopyRectangle(packet);
      } else {
        memory_.Copy(LinearCopy::kDestination.In(packet), LinearCopy::kSource.In(packet),
                     LinearCopy::kLastByte.In(packet) + 1);
      }
      break;
    case Fence::kId:
      memory_.AtomicAt<uint32_t>(Fence::kAddress.In(packet), "an SDMA fence") =
          Fence::kValue.In(packet);
      break;
    case Trap::kId:
      events_.Set(Trap::kEvent.In(packet));
      break;
    case Poll::kId:
      return IsPollOver(packet, memory_);
    case Atomic::kId:
      memory_.AtomicAt<uint64_t>(Atomic::kAddress.In(packet), "an SDMA atomic") +=
          Atomic::kOperand.In(packet);
      break;
    case ConstantFill::kId:
      memory_.Fill(ConstantFill::kAddress.In(packet),
                   (ConstantFill::kLastDword.In(packet) + 1) * sizeof(uint32_t),
                   std::as_bytes(packet.subspan(ConstantFill::kPatternWord, 1)));
      break;
    case Timestamp::kId:
      memory_.AtomicAt<uint64_t>(Timestamp::kAddress.In(packet), "an SDMA timestamp") =
          ToTicks(NowNs());
      break;
    default:  // Padding.
      break;
  }
  return true;
}

void SdmaQueue::CopyRectangle(Dwords packet) const {
  using Copy = RectangleCopy;
  const uint64_t element_bytes = uint64_t{1} << Copy::kElementShift.In(packet);
  const auto row_address = [&](uint32_t first_word, uint64_t y, uint64_t z) {
    const Dwords side = packet.subspan(first_word);
    const uint64_t element = Copy::kX.In(side) +
                             (Copy::kY.In(side) + y) * (Copy::kPitchLessOne.In(side) + 1) +
                             (Copy::kZ.In(side) + z) * (Copy::kSliceLessOne.In(side) + 1);
    return Copy::kBase.In(side) + element * element_bytes;
  };
  for (uint64_t z = 0; z <= Copy::kLastZ.In(packet); ++z) {
    for (uint64_t y = 0; y <= Copy::kLastY.In(packet); ++y) {
      memory_.Copy(row_address(Copy::kDestinationWord, y, z), row_address(Copy::kSourceWord, y, z),
                   (Copy::kLastX.In(packet) + 1) * element_bytes);
    }
  }
}

}  // namespace rocprofd::vgpu
