#include "virtual-gpu/device/pm4_program.h"

#include "virtual-gpu/device/fault.h"

namespace rocprofd::vgpu {
namespace {

constexpr Field kType = {0, 30, 2};
constexpr Field kOpcode = {0, 8, 8};
constexpr Field kDwordsLessTwo = {0, 16, 14};
constexpr uint32_t kCommandType = 3;

struct Nop {
  static constexpr uint32_t kId = 0x10;
};
struct IndirectBuffer {
  static constexpr uint32_t kId = 0x3f;
  static constexpr WideField kAddress = {1};
  static constexpr Field kDwords = {3, 0, 20};
};
struct AcquireMemory {
  static constexpr uint32_t kId = 0x58;
  static constexpr Field kInvalidatesInstructions = {1, 29, 1};
};

void Execute(Dwords command, KernelCatalog& kernels) {
  switch (kOpcode.In(command)) {
    case Nop::kId:
      break;
    case AcquireMemory::kId:
      if (AcquireMemory::kInvalidatesInstructions.In(command)) kernels.Invalidate();
      break;
    default:
      Fault("the PM4 command with header %#x is not modelled", command[0]);
  }
}

}  // namespace

void RunPm4Program(Dwords jump, const GpuMemory& memory, KernelCatalog& kernels) {
  if (kOpcode.In(jump) != IndirectBuffer::kId) {
    Fault("a PM4 packet has header %#x where INDIRECT_BUFFER belongs", jump[0]);
  }
  const uint64_t dwords = IndirectBuffer::kDwords.In(jump);
  const auto bytes =
      memory.Bytes(IndirectBuffer::kAddress.In(jump), dwords * sizeof(uint32_t), "a PM4 buffer");
  for (Dwords rest(reinterpret_cast<const uint32_t*>(bytes.data()), dwords); !rest.empty();) {
    const uint64_t length = kDwordsLessTwo.In(rest) + 2;
    if (kType.In(rest) != kCommandType || length > rest.size()) {
      Fault("the PM4 command with header %#x is malformed", rest[0]);
    }
    Execute(rest.first(length), kernels);
    rest = rest.subspan(length);
  }
}

}  // namespace rocprofd::vgpu
