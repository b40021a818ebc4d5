#include "virtual-gpu/node/kernel_rules.h"

#include <gtest/gtest.h>

#include <stdexcept>

namespace rocprofd::vgpu {
namespace {

TEST(KernelTimeTest, ReadsDurationsAsPeopleTypeThem) {
  EXPECT_EQ(KernelTime::Parse("0").fixed_ns, 0U);
  EXPECT_EQ(KernelTime::Parse("250ns").fixed_ns, 250U);
  EXPECT_EQ(KernelTime::Parse("10us").fixed_ns, 10'000U);
  EXPECT_EQ(KernelTime::Parse("10 µs").fixed_ns, 10'000U);
  EXPECT_EQ(KernelTime::Parse("1.5ms").fixed_ns, 1'500'000U);
  EXPECT_EQ(KernelTime::Parse("2S").fixed_ns, 2'000'000'000U);
  EXPECT_EQ(KernelTime::Parse("Forever").kind, KernelTime::Kind::kForever);
  EXPECT_EQ(KernelTime::Parse("kernarg").kind, KernelTime::Kind::kFromKernarg);
}

TEST(KernelTimeTest, RejectsTheRest) {
  for (const char* text : {"", "10", "ms", "-1ms", "1parsec", "nans", "infs", "1e30h", "1ms2"}) {
    EXPECT_THROW(KernelTime::Parse(text), std::invalid_argument) << text;
  }
}

TEST(KernelTimeRuleTest, SplitsAtTheLastEqualsSign) {
  const KernelTimeRule rule = KernelTimeRule::Parse("a=b|^c=1us");
  EXPECT_EQ(rule.time.fixed_ns, 1000U);
  EXPECT_TRUE(rule.pattern->Matches("xa=bx"));
  EXPECT_TRUE(rule.pattern->Matches("cx"));
  EXPECT_FALSE(rule.pattern->Matches("xc"));
}

TEST(RendezvousRuleTest, NeedsAPatternAndPeers) {
  EXPECT_EQ(RendezvousRule::Parse("nccl=8").peers, 8U);
  for (const char* text : {"8", "=8", "nccl=", "nccl=0", "nccl=-1", "nccl=2x", "[=2"}) {
    EXPECT_THROW(RendezvousRule::Parse(text), std::invalid_argument) << text;
  }
}

}  // namespace
}  // namespace rocprofd::vgpu
