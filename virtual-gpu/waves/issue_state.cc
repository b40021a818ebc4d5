#include "virtual-gpu/waves/issue_state.h"

#include "virtual-gpu/node/hardware.h"

namespace rocprofd::vgpu {
namespace {

constexpr uint32_t kValid = 1 << 0;
constexpr uint32_t kIssued = 1 << 1;
constexpr uint32_t kTypeShift = 3;
constexpr uint32_t kReasonShift = 7;
constexpr uint32_t kError = 1 << 26;

enum Type : uint32_t { kVectorAlu = 0, kScalar = 2, kTexture = 3, kLds = 4, kFlat = 5, kNone = 13 };
enum Reason : uint32_t { kAluDependency = 1, kWaitcnt = 2, kBarrierWait = 4 };

// Of every 64 snapshots.
constexpr uint64_t kOutcomes = 64;
constexpr uint64_t kFailures = 2;
constexpr uint64_t kIssues = 16;

constexpr uint32_t kWaitcntOpcode = 0xbf8c;
constexpr uint32_t kBarrierOpcode = 0xbf8a;

// By the encoding's family alone.
Type TypeOf(uint32_t instruction) {
  if (instruction >> 31 == 0) return kVectorAlu;
  switch (instruction >> 26) {
    case 0b110100:  // VOP3
      return kVectorAlu;
    case 0b110110:
      return kLds;
    case 0b110111:
      return kFlat;
    case 0b111000:  // MUBUF
    case 0b111010:  // MTBUF
      return kTexture;
    default:
      return kScalar;
  }
}

uint32_t Stalled(Reason reason) { return kValid | kNone << kTypeShift | reason << kReasonShift; }

uint32_t StateOf(uint32_t instruction, uint64_t outcome) {
  // A snapshot can fail in two ways.
  if (outcome < kFailures) return outcome % 2 == 0 ? 0 : kValid | kError;
  if (instruction >> 16 == kWaitcntOpcode) return Stalled(kWaitcnt);
  if (instruction >> 16 == kBarrierOpcode) return Stalled(kBarrierWait);
  if (outcome >= kFailures + kIssues) return Stalled(kAluDependency);
  return kValid | kIssued | TypeOf(instruction) << kTypeShift;
}

}  // namespace

IssueState IssueState::Of(uint32_t instruction, uint64_t random) {
  return {.state = StateOf(instruction, random % kOutcomes),
          .waves_on_cu = kSimdsPerCu * (kSlotsPerSimd - 1)};
}

bool IssueState::IsValid() const { return (state & (kValid | kError)) == kValid; }

}  // namespace rocprofd::vgpu
