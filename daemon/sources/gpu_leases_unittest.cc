#include "daemon/sources/gpu_leases.h"

#include <gmock/gmock.h>

#include "base/units.h"

namespace rocprofd::daemon {
namespace {

using State = GpuLease::State;
using testing::AllOf;
using testing::HasSubstr;
using testing::Not;

LeaseRequest Request(GpuMode mode, const std::vector<uint32_t>& gpu_ids = {7},
                     std::string setting = "") {
  LeaseRequest request{.mode = mode,
                       .setting = std::move(setting),
                       .owner = {1000},
                       .session_id = "abc",
                       .duration_ns = 10 * kSecond};
  for (const uint32_t gpu_id : gpu_ids) request.AddGpu(gpu_id, /*index=*/gpu_id - 7);
  return request;
}

LeaseRequest Waiting(LeaseRequest request) {
  request.wait = true;
  return request;
}

class GpuLeasesTest : public testing::Test {
 protected:
  auto Acquire(LeaseRequest request, uint64_t now_ns = kSecond, bool visible = true) {
    if (!visible) request.owner = {1001};
    return leases.Acquire(std::move(request), now_ns);
  }

  GpuLeases leases;
};

TEST_F(GpuLeasesTest, OnlyModesThatCannotDisturbEachOtherOverlap) {
  using enum GpuMode;
  const std::vector<std::pair<GpuMode, GpuMode>> allowed = {{kWaveRegisters, kWaveRegisters},
                                                            {kWaveRegisters, kKfdSampling},
                                                            {kKfdSampling, kWaveRegisters},
                                                            {kKfdSampling, kKfdSampling},
                                                            {kBarRegisters, kBarRegisters}};
  for (const GpuMode first : {kWaveRegisters, kBarRegisters, kKfdSampling, kThreadTrace}) {
    for (const GpuMode second : {kWaveRegisters, kBarRegisters, kKfdSampling, kThreadTrace}) {
      const auto held = Acquire(Request(first));
      ASSERT_TRUE(held.ok());
      EXPECT_EQ(Acquire(Request(second)).ok(),
                std::ranges::count(allowed, std::pair(first, second)) == 1);
      EXPECT_TRUE(Acquire(Request(second, {8})).ok());
    }
  }
}

TEST_F(GpuLeasesTest, ARefusalGivesTheSettingItsEndAndAVisibleHolder) {
  const auto held = Acquire(Request(GpuMode::kKfdSampling, {7}, "every 1 ms"));
  const LeaseRequest other = Request(GpuMode::kKfdSampling, {6, 7}, "every 2 ms");
  EXPECT_THAT(MessageOf(Acquire(other, 4 * kSecond).status()),
              AllOf(HasSubstr("GPU 0"), HasSubstr("every 1 ms"), HasSubstr("another 7.00 s"),
                    HasSubstr("session abc of uid 1000")));
  EXPECT_THAT(MessageOf(Acquire(other, 4 * kSecond, false).status()),
              AllOf(HasSubstr("another user"), Not(HasSubstr("abc")), Not(HasSubstr("1000"))));
  EXPECT_EQ(leases.List().size(), 1);
}

TEST_F(GpuLeasesTest, TheQueueIsServedInOrderOnReleaseAndOnExpiry) {
  auto first = *Acquire(Request(GpuMode::kThreadTrace));
  const auto second = *Acquire(Waiting(Request(GpuMode::kThreadTrace)));
  const auto third = *Acquire(Waiting(Request(GpuMode::kThreadTrace)));
  EXPECT_EQ(second->state(), State::kWaiting);

  first.reset();
  leases.Advance(2 * kSecond);
  EXPECT_EQ(second->expiry_ns(), 12 * kSecond);
  EXPECT_EQ(third->state(), State::kWaiting);

  leases.Advance(12 * kSecond);
  EXPECT_EQ(second->state(), State::kExpired);
  EXPECT_EQ(third->state(), State::kHeld);
}

TEST_F(GpuLeasesTest, SharersCannotStarveTheQueue) {
  const auto sampler = *Acquire(Request(GpuMode::kWaveRegisters));
  auto trace = *Acquire(Waiting(Request(GpuMode::kThreadTrace)));
  EXPECT_THAT(MessageOf(Acquire(Request(GpuMode::kWaveRegisters)).status()),
              HasSubstr("waiting its turn"));
  trace.reset();
  EXPECT_TRUE(Acquire(Request(GpuMode::kWaveRegisters)).ok());
}

TEST_F(GpuLeasesTest, AnAdoptedLeaseBlocksOthersUntilItsOwnExpiry) {
  const auto adopted = leases.Adopt(Request(GpuMode::kThreadTrace), 3 * kSecond);
  EXPECT_FALSE(Acquire(Request(GpuMode::kThreadTrace), 2 * kSecond).ok());
  EXPECT_TRUE(Acquire(Request(GpuMode::kThreadTrace), 3 * kSecond).ok());
}

TEST_F(GpuLeasesTest, MonitoringGivesWayOnlyToASessionThatCouldThenStart) {
  auto monitoring = Acquire(Request(GpuMode::kCounterMonitoring)).value();
  auto other = Acquire(Request(GpuMode::kThreadTrace, {8})).value();
  EXPECT_THAT(MessageOf(Acquire(Request(GpuMode::kDeviceCounting, {7, 8})).status()),
              HasSubstr("GPU 1 is leased for thread trace"));
  auto queued = Acquire(Waiting(Request(GpuMode::kDeviceCounting, {7, 8}))).value();
  EXPECT_FALSE(leases.IsWantedBySession(*monitoring));
  other = nullptr;
  EXPECT_TRUE(leases.IsWantedBySession(*monitoring));
  queued = nullptr;

  const auto sampling = Acquire(Request(GpuMode::kWaveRegisters)).value();
  EXPECT_EQ(sampling->state(), State::kWaiting);
  EXPECT_TRUE(leases.IsWantedBySession(*monitoring));
  monitoring = nullptr;
  EXPECT_FALSE(Acquire(Request(GpuMode::kCounterMonitoring)).ok());
  EXPECT_EQ(sampling->state(), State::kHeld);
}

}  // namespace
}  // namespace rocprofd::daemon
