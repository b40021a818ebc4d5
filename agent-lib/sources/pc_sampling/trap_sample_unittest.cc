#include "agent-lib/sources/pc_sampling/trap_sample.h"

#include <gtest/gtest.h>

#include <array>
#include <bit>

namespace rocprofd::agent {
namespace {

// From dwords, so that the struct's layout is tested too. An invalid sample is all zero.
rocprofd_pc_sample_t Decoded(uint32_t state, uint32_t waves, bool is_gfx950 = false,
                             rocprofd_sampling_method_t method = ROCPROFD_SAMPLING_STOCHASTIC) {
  const std::array<uint32_t, 16> words = {0x1100, 0x7f,  0xffff, 0,     4,    5,
                                          6,      0x503, 0xabc,  state, waves};
  return Decode(std::bit_cast<TrapSample>(words), method, is_gfx950)
      .value_or(rocprofd_pc_sample_t{});
}

TEST(TrapSample, HostTrapHasAPlaceButNoSnapshot) {
  const auto sample = Decoded(0, 9, false, ROCPROFD_SAMPLING_HOST_TRAP);
  EXPECT_EQ(sample.pc, 0x7f00001100U);
  EXPECT_EQ(sample.exec_mask, 0xffffU);
  EXPECT_EQ(sample.workgroup_z, 6U);
  EXPECT_EQ(sample.hardware_id, 0xabcU);
  EXPECT_EQ(sample.xcc, 5);
  EXPECT_EQ(sample.wave_in_group, 3);
  EXPECT_EQ(sample.wave_count, 0);
}

TEST(TrapSample, StalledWaveHasItsReason) {
  const auto sample = Decoded(1 | 13 << 3 | 2 << 7, 40);
  EXPECT_EQ(sample.issued, 0);
  EXPECT_EQ(sample.instruction_type, ROCPROFD_INSTRUCTION_NONE);
  EXPECT_EQ(sample.stall_reason, ROCPROFD_STALL_WAITCNT);
  EXPECT_EQ(sample.wave_count, 40);
}

TEST(TrapSample, IssuingWaveHasItsInstructionType) {
  const auto sample = Decoded(3 | 1 << 3, 1);
  EXPECT_EQ(sample.issued, 1);
  EXPECT_EQ(sample.instruction_type, ROCPROFD_INSTRUCTION_MATRIX);
}

TEST(TrapSample, BadSnapshotsAreRejected) {
  EXPECT_EQ(Decoded(2, 1).record.size, 0);
  EXPECT_EQ(Decoded(1 | 1 << 26, 1).record.size, 0);
}

TEST(TrapSample, OnlyGfx950CorrectsThePc) {
  EXPECT_EQ(Decoded(1, 1U << 31, true).pc, 0x7f000010f8U);
  EXPECT_EQ(Decoded(1, 1U << 31, false).pc, 0x7f00001100U);
}

}  // namespace
}  // namespace rocprofd::agent
