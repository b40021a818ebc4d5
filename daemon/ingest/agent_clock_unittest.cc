#include "daemon/ingest/agent_clock.h"

#include <gtest/gtest.h>

namespace rocprofd::daemon {
namespace {

class AgentClockTest : public testing::Test {
 protected:
  static constexpr uint64_t kStepNs = 100'000'000;

  // A 3 GHz counter.
  static AgentClock::Sample At(uint64_t ns, int64_t error_ns = 0) {
    return {3 * ns + 777, ns + error_ns};
  }

  AgentClock clock_{abi::Clock::kTsc, At(0), At(5'000'000, 40)};
};

TEST_F(AgentClockTest, FollowsNoisySamplesWithoutAJumpAndKeepsThePast) {
  const uint64_t early = At(kStepNs / 2).ticks;
  const uint64_t early_ns = clock_.ToNs(early);
  for (uint64_t step = 1; step <= 100; ++step) {
    const AgentClock::Sample sample = At(step * kStepNs, step % 2 == 0 ? 30 : -30);
    const uint64_t before = clock_.ToNs(sample.ticks);
    clock_.AddSample(sample);
    EXPECT_EQ(clock_.ToNs(sample.ticks), before);
    EXPECT_NEAR(before, step * kStepNs, step < 20 ? 1000 : 200);
  }
  EXPECT_EQ(clock_.ToNs(early), early_ns);
}

TEST_F(AgentClockTest, StepsOverASuspend) {
  constexpr int64_t kAsleepNs = 60'000'000'000;
  clock_.AddSample(At(kStepNs, kAsleepNs));
  EXPECT_NEAR(clock_.ToNs(At(2 * kStepNs).ticks), 2 * kStepNs + kAsleepNs, 1000);
}

}  // namespace
}  // namespace rocprofd::daemon
