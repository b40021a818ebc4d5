#include "virtual-gpu/device/pm4_program.h"

#include <bit>

#include "virtual-gpu/device/clock.h"
#include "virtual-gpu/device/fault.h"
#include "virtual-gpu/device/pm4_commands.h"

namespace rocprofd::vgpu {
namespace {

using namespace pm4;

[[noreturn]] void FaultNotModelled(Dwords command) {
  Fault("the PM4 command with header %#x and control %#x is not modelled", command[0], command[1]);
}

template <typename Command>
Dwords Whole(Dwords command) {
  if (command.size() < Command::kDwords) {
    Fault("the PM4 command with header %#x is too short", command[0]);
  }
  return command;
}

bool IsMemoryDestination(uint64_t kind) { return kind == kCachedMemory || kind == kUncachedMemory; }

bool Holds(Dwords wait, uint32_t polled) {
  const uint64_t value = polled & Wait::kMask.In(wait);
  const uint64_t reference = Wait::kReference.In(wait);
  switch (Wait::kFunction.In(wait)) {
    case Wait::kAlways:
      return true;
    case Wait::kLess:
      return value < reference;
    case Wait::kAtMost:
      return value <= reference;
    case Wait::kEqual:
      return value == reference;
    case Wait::kNotEqual:
      return value != reference;
    case Wait::kAtLeast:
      return value >= reference;
    case Wait::kGreater:
      return value > reference;
    default:
      FaultNotModelled(wait);
  }
}

}  // namespace

Pm4Program::Pm4Program(Dwords jump, const GpuMemory& memory, Device& device,
                       PerfcountEnable& perfcount_enable)
    : memory_(memory),
      device_(device),
      perfcount_enable_(perfcount_enable),
      address_(IndirectBuffer::kAddress.In(jump)),
      dwords_(IndirectBuffer::kLength.In(jump)) {
  if (kOpcode.In(jump) != IndirectBuffer::kId) {
    Fault("a PM4 packet has header %#x where INDIRECT_BUFFER belongs", jump[0]);
  }
  if (address_ % sizeof(uint32_t) != 0) Fault("a PM4 buffer is misaligned");
}

bool Pm4Program::Resume() {
  while (position_ < dwords_) {
    const Dwords command = NextCommand();
    if (ActiveXccs().any() && !Execute(command)) return false;
    position_ += command.size();
  }
  return true;
}

// The buffer is looked up each time, so that freeing it under a waiting program is a fault.
Dwords Pm4Program::NextCommand() const {
  const auto bytes = memory_.Bytes(address_, dwords_ * sizeof(uint32_t), "a PM4 buffer");
  const Dwords rest =
      Dwords(reinterpret_cast<const uint32_t*>(bytes.data()), dwords_).subspan(position_);
  const uint64_t length = kDwordsLessTwo.In(rest) + 2;
  if (kType.In(rest) != kCommandType || length > rest.size()) {
    Fault("the PM4 command with header %#x is malformed", rest[0]);
  }
  return rest.first(length);
}

Pm4Program::Xccs Pm4Program::ActiveXccs() const {
  const Xccs all = (1U << device_.hardware.architecture.xccs) - 1;
  return position_ < predicated_until_ ? all & predicate_ : all;
}

bool Pm4Program::Execute(Dwords command) {
  switch (kOpcode.In(command)) {
    case Nop::kId:
      return true;
    case PredicatedExecution::kId:
      predicate_ = PredicatedExecution::kXccs.In(command);
      predicated_until_ =
          position_ + command.size() + PredicatedExecution::kFollowingDwords.In(command);
      return true;
    case AtomicMemory::kId:
      Swap(Whole<AtomicMemory>(command));
      return true;
    case WriteData::kId:
      Write(Whole<WriteData>(command));
      return true;
    case CopyData::kId:
      CopyValue(Whole<CopyData>(command));
      return true;
    case DmaData::kId:
      CopyBytes(Whole<DmaData>(command));
      return true;
    case SetRegisters::kShaderId:
      WriteRegisters(Whole<SetRegisters>(command), SetRegisters::kShaderSpace);
      return true;
    case SetRegisters::kConfigId:
      WriteRegisters(Whole<SetRegisters>(command), SetRegisters::kConfigSpace);
      return true;
    case EventWrite::kId:
      // The queue's earlier kernels have ended, since it runs one packet at a time.
      if (EventWrite::kEvent.In(command) != EventWrite::kDrainCompute) FaultNotModelled(command);
      return true;
    case Wait::kId:
      return IsOver(Whole<Wait>(command));
    case AcquireMemory::kId:
      if (AcquireMemory::kInvalidatesInstructions.In(Whole<AcquireMemory>(command))) {
        device_.kernels.Invalidate();
      }
      if (AcquireMemory::kWritesBack.In(command))
        device_.dirty_pages.WriteBack(memory_.gpu().index);
      return true;
    default:
      FaultNotModelled(command);
  }
}

void Pm4Program::Swap(Dwords command) {
  if (AtomicMemory::kOperation.In(command) != AtomicMemory::kSwap64) FaultNotModelled(command);
  if (ActiveXccs().count() > 1) Fault("an ATOMIC_MEM without PRED_EXEC would run on every XCC");
  atomic_result_ = memory_.AtomicAt<uint64_t>(AtomicMemory::kAddress.In(command), "an ATOMIC_MEM")
                       .exchange(AtomicMemory::kValue.In(command));
}

void Pm4Program::Write(Dwords command) {
  if (!IsMemoryDestination(WriteData::kDestinationKind.In(command))) FaultNotModelled(command);
  uint64_t address = WriteData::kAddress.In(command);
  for (const uint32_t value : command.subspan(WriteData::kFirstValue)) {
    memory_.AtomicAt<uint32_t>(address, "a WRITE_DATA") = value;
    address += sizeof value;
  }
}

void Pm4Program::CopyValue(Dwords command) {
  const bool is_64_bit = CopyData::kIs64Bit.In(command);
  const uint64_t source = CopyData::kSource.In(command);
  uint64_t value = 0;
  switch (CopyData::kSourceKind.In(command)) {
    case kRegister:
    case kPrivilegedRegister:
      value = ReadRegister(source);
      break;
    case kMemory:
    case kCachedMemory:
      value = is_64_bit ? memory_.At<uint64_t>(source, "a COPY_DATA's source")
                        : memory_.At<uint32_t>(source, "a COPY_DATA's source");
      break;
    case kImmediate:
      value = source;
      break;
    case kAtomicResult:
      value = atomic_result_;
      break;
    case kClock:
      value = ToTicks(NowNs());
      break;
    default:
      FaultNotModelled(command);
  }

  const uint64_t destination = CopyData::kDestination.In(command);
  const uint64_t kind = CopyData::kDestinationKind.In(command);
  if (kind == kRegister || kind == kPrivilegedRegister) return WriteRegister(destination, value);
  if (!IsMemoryDestination(kind)) FaultNotModelled(command);
  if (is_64_bit) {
    memory_.AtomicAt<uint64_t>(destination, "a COPY_DATA's destination") = value;
  } else {
    memory_.AtomicAt<uint32_t>(destination, "a COPY_DATA's destination") = value;
  }
}

void Pm4Program::CopyBytes(Dwords command) {
  for (const Field kind : {DmaData::kSourceKind, DmaData::kDestinationKind}) {
    if (kind.In(command) != DmaData::kAddress && kind.In(command) != DmaData::kCachedAddress) {
      FaultNotModelled(command);
    }
  }
  const bool cached = DmaData::kDestinationKind.In(command) == DmaData::kCachedAddress;
  const GpuMemory memory = cached ? memory_ : memory_.BypassingCache();
  memory.Copy(DmaData::kDestination.In(command), DmaData::kSource.In(command),
              DmaData::kBytes.In(command));
}

bool Pm4Program::IsOver(Dwords wait) const {
  if (!Wait::kIsMemory.In(wait)) return Holds(wait, ReadRegister(Wait::kAddress.In(wait)));
  return Holds(wait, memory_.AtomicAt<uint32_t>(Wait::kAddress.In(wait), "a WAIT_REG_MEM"));
}

void Pm4Program::WriteRegisters(Dwords command, uint32_t space) {
  uint32_t address = space + SetRegisters::kOffset.In(command);
  for (const uint32_t value : command.subspan(SetRegisters::kFirstValue)) {
    WriteRegister(address++, value);
  }
}

void Pm4Program::WriteRegister(uint32_t address, uint32_t value) {
  TraceUnit& unit = device_.trace_units.Of(memory_, device_.hardware.architecture);
  CounterUnit& counters = device_.counter_units.Of(memory_.gpu());
  const Xccs xccs = ActiveXccs();
  for (uint32_t xcc = 0; xcc < xccs.size(); ++xcc) {
    if (!xccs[xcc]) continue;
    // Some registers belong to both units. The trace unit faults on one that neither has.
    if (!counters.Write(xcc, address, value, perfcount_enable_) || TraceUnit::Has(address)) {
      unit.Write(xcc, address, value);
    }
  }
}

uint32_t Pm4Program::ReadRegister(uint32_t address) const {
  const Xccs xccs = ActiveXccs();
  if (xccs.count() > 1) Fault("register %#x is read by several XCCs at once", address);
  const uint32_t xcc = std::countr_zero(xccs.to_ulong());
  if (const auto count = device_.counter_units.Of(memory_.gpu()).Read(xcc, address)) return *count;
  return device_.trace_units.Of(memory_, device_.hardware.architecture).Read(xcc, address);
}

}  // namespace rocprofd::vgpu
