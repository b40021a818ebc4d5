#include "virtual-gpu/waves/issue_state.h"

#include "virtual-gpu/node/hardware.h"

namespace rocprofd::vgpu {
namespace {

constexpr uint32_t kValid = 1 << 0;
constexpr uint32_t kIssued = 1 << 1;
constexpr uint32_t kTypeShift = 3;
constexpr uint32_t kReasonShift = 7;
constexpr uint32_t kError = 1 << 26;
// gfx950's v_mfma_scale_* is a pair of instructions, and a wave can be sampled between them.
constexpr uint32_t kLoadScale = 0xd3ac;
constexpr uint32_t kLoadScaleBytes = 8;
constexpr uint32_t kInMidPair = 1U << 31;

enum Type : uint32_t {
  kVectorAlu,
  kMatrix,
  kScalar,
  kTexture,
  kLds,
  kFlat,
  kMessage = 7,
  kBarrier,
  kBranchNotTaken,
  kBranchTaken,
  kNone = 13
};
enum Reason : uint32_t {
  kNoInstruction,
  kAluDependency,
  kWaitcnt,
  kInternal,
  kBarrierWait,
  kLostArbitration,
  kPipeStalled
};

// How many of every 64 snapshots have each outcome.
constexpr uint64_t kOutcomes = 64;
constexpr uint64_t kFailures = 2;
constexpr uint64_t kIssues = 16;
constexpr uint64_t kLostArbitrations = 8;
constexpr uint64_t kEmptyBuffers = 4;

// How an instruction issues, and what it mostly waits for. An instruction of type kNone never
// reaches the arbiter.
struct Traits {
  Type type;
  Reason reason;
};

// Classifies an instruction of the SOPP format by its opcode.
Traits TraitsOfControl(uint32_t opcode, bool is_taken) {
  if (opcode >= 0x4 && opcode <= 0x9)  // s_cbranch_*
    return {is_taken ? kBranchTaken : kBranchNotTaken, kAluDependency};
  switch (opcode) {
    case 0x2:  // s_branch
      return {kBranchTaken, kLostArbitration};
    case 0xa:
      return {kBarrier, kBarrierWait};
    case 0xc:
      return {kNone, kWaitcnt};
    case 0x1:   // s_endpgm
    case 0x10:  // s_sendmsg
      return {kMessage, kLostArbitration};
    default:  // s_nop, s_sleep, s_setprio
      return {kNone, kInternal};
  }
}

// The reasons are those that rocprofiler-sdk's tests allow each family on an MI300. A vector
// instruction, for one, never waits for an ALU's result, but for its pipe.
Traits TraitsOf(uint32_t instruction, bool is_taken) {
  if (instruction >> 31 == 0) return {kVectorAlu, kPipeStalled};
  const uint32_t opcode = instruction >> 16 & 0x7f;
  if (instruction >> 23 == 0x17f) return TraitsOfControl(opcode, is_taken);
  const bool moves_accumulator = opcode == 0x58 || opcode == 0x59;
  if (instruction >> 16 == kLoadScale) return {kMatrix, kPipeStalled};
  if (instruction >> 23 == 0x1a7 && opcode >= 0x3e && !moves_accumulator)  // v_mfma_*
    return {kMatrix, kPipeStalled};
  switch (instruction >> 26) {
    case 0b110100:  // VOP3
      return {kVectorAlu, kPipeStalled};
    case 0b110110:
      return {kLds, kPipeStalled};
    case 0b110111:
      return {kFlat, kPipeStalled};
    case 0b111000:  // MUBUF
    case 0b111010:  // MTBUF
      return {kTexture, kPipeStalled};
    default:
      return {kScalar, kAluDependency};
  }
}

uint32_t Stalled(Reason reason) { return kValid | kNone << kTypeShift | reason << kReasonShift; }

uint32_t StateOf(uint32_t instruction, uint64_t outcome) {
  const bool is_odd = outcome % 2 != 0;
  // A snapshot can fail in two ways.
  if (outcome < kFailures) return is_odd ? kValid | kError : 0;
  if (outcome >= kOutcomes - kEmptyBuffers) return Stalled(kNoInstruction);
  const auto [type, reason] = TraitsOf(instruction, /*is_taken=*/is_odd);
  if (type == kNone) return Stalled(reason);
  if (outcome < kFailures + kIssues) return kValid | kIssued | type << kTypeShift;
  return Stalled(outcome < kFailures + kIssues + kLostArbitrations ? kLostArbitration : reason);
}

}  // namespace

IssueState IssueState::Of(uint32_t instruction, uint64_t random) {
  const bool is_in_mid_pair = instruction >> 16 == kLoadScale && random / kOutcomes % 2 != 0;
  return {.state = StateOf(instruction, random % kOutcomes),
          .waves_on_cu = kSimdsPerCu * (kSlotsPerSimd - 1) | (is_in_mid_pair ? kInMidPair : 0)};
}

uint32_t IssueState::PcExcess() const { return waves_on_cu & kInMidPair ? kLoadScaleBytes : 0; }

bool IssueState::IsValid() const { return (state & (kValid | kError)) == kValid; }

}  // namespace rocprofd::vgpu
