#include "virtual-gpu/sqtt/wave_tokens.h"

#include <algorithm>
#include <vector>

#include "virtual-gpu/device/workgroups.h"

namespace rocprofd::vgpu {
namespace {

constexpr uint64_t kSlotsPerCu = kSimdsPerCu * kSlotsPerSimd;
constexpr uint64_t kCyclesPerInstruction = 256;
constexpr uint64_t kVectorInstruction = 5;
constexpr uint64_t kIssued = 2;
constexpr uint64_t kProgramLow = 0xc;
constexpr uint64_t kProgramHigh = 0xd;
constexpr uint32_t kCountersPerBank = 4;

struct Wave {
  uint64_t compute_unit;
  uint64_t simd;
  uint64_t slot;

  uint64_t Place() const { return compute_unit << 6 | slot << 10 | simd << 14; }
};

std::vector<Wave> WavesOfRound(const EngineWork& work, uint64_t round) {
  std::vector<Wave> waves;
  for (uint64_t cu = 0; cu < work.compute_units; ++cu) {
    const uint64_t total =
        ShareOf(work.workgroups, cu, work.compute_units) * work.waves_per_workgroup;
    for (uint64_t i = 0; i < kSlotsPerCu && round * kSlotsPerCu + i < total; ++i) {
      waves.push_back({cu, i % kSimdsPerCu, i / kSimdsPerCu});
    }
  }
  return waves;
}

// No event is modelled: every counter counts the waves in focus.
void WriteCounters(const TraceFocus& focus, uint64_t waves, TokenBuffer& buffer) {
  for (uint32_t first = 0; first < focus.counters; first += kCountersPerBank) {
    uint64_t fields = focus.compute_unit << 6 | first / kCountersPerBank << 10;
    for (uint32_t i = 0; i < std::min(kCountersPerBank, focus.counters - first); ++i) {
      fields |= waves << (12 + 13 * i);
    }
    buffer.Write(Token::kCounters, fields);
  }
}

void WriteInstructions(std::vector<Wave> waves, const TraceFocus& focus, uint64_t end,
                       TokenBuffer& buffer) {
  std::erase_if(waves, [&](const Wave& wave) {
    return wave.compute_unit != focus.compute_unit || !(focus.simd_mask >> wave.simd & 1);
  });
  if (waves.empty()) return;
  for (uint64_t step = 0, cycle = buffer.cycle(); cycle < end && !buffer.full();
       ++step, cycle += kCyclesPerInstruction) {
    buffer.AdvanceTo(cycle);
    for (const Wave& wave : waves) {
      buffer.Write(Token::kIssue, wave.simd << 5 | kIssued << (8 + 2 * wave.slot));
      buffer.Write(Token::kInstruction, wave.slot << 5 | wave.simd << 9 | kVectorInstruction << 11);
    }
    if (step % focus.counter_period == 0) WriteCounters(focus, waves.size(), buffer);
  }
}

}  // namespace

uint64_t WriteWaves(const EngineWork& work, const TraceFocus& focus, TokenBuffer& buffer) {
  if (work.workgroups == 0) return 0;
  const uint64_t most_workgroups = DivideUp(work.workgroups, work.compute_units);
  const uint64_t rounds = DivideUp(most_workgroups * work.waves_per_workgroup, kSlotsPerCu);
  buffer.AdvanceTo(ToCycles(work.start_ns));
  buffer.Write(Token::kComputeRegister, kProgramLow << 9 | (work.code_address >> 8 & ~0U) << 16);
  buffer.Write(Token::kComputeRegister, kProgramHigh << 9 | work.code_address >> 40 << 16);
  const uint64_t start = buffer.cycle();
  const uint64_t cycles_per_round = ToCycles(work.end_ns - work.start_ns) / rounds;
  for (uint64_t round = 0; round < rounds && !buffer.full(); ++round) {
    const std::vector<Wave> waves = WavesOfRound(work, round);
    const uint64_t end = start + (round + 1) * cycles_per_round;
    for (const Wave& wave : waves) buffer.Write(Token::kWaveStart, wave.Place());
    WriteInstructions(waves, focus, end, buffer);
    buffer.AdvanceTo(end);
    for (const Wave& wave : waves) buffer.Write(Token::kWaveEnd, wave.Place());
  }
  return work.workgroups * work.waves_per_workgroup;
}

}  // namespace rocprofd::vgpu
