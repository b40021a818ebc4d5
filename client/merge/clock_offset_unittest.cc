#include "client/merge/clock_offset.h"

#include <gtest/gtest.h>

namespace rocprofd::merge {
namespace {

constexpr uint64_t kHour = 3600 * kSecond;

ClockReading Reading(uint64_t our_ns, uint64_t node_ns, uint64_t error_ns) {
  ClockReading reading{.our_ns = our_ns, .error_ns = error_ns};
  reading.node.set_boottime_ns(node_ns);
  return reading;
}

TEST(ClockOffset, AddsBothRoundTrips) {
  const ClockReading node = Reading(kHour, 2 * kHour, 30),
                     reference = Reading(kHour, 5 * kHour, 12);
  const ClockOffset offset = CompareClocks({node, node}, {reference, reference}, {});
  EXPECT_EQ(offset.offset_ns, 3 * kHour);
  EXPECT_EQ(offset.error_ns, 42);
}

TEST(ClockOffset, SplitsTheDriftThatItHasMeasured) {
  // The node gains 8 ms in an hour. What our own clock does meanwhile cancels out.
  const ClockHistory node{Reading(0, kHour, 0), Reading(kDay, 2 * kHour + 8 * kMillisecond, 0)};
  const ClockHistory reference{Reading(0, 5 * kHour, 0), Reading(kDay, 6 * kHour, 0)};
  const ClockOffset offset = CompareClocks(node, reference, {kHour, 2 * kHour});
  EXPECT_EQ(offset.offset_ns, 4 * kHour - 4 * kMillisecond);
  EXPECT_EQ(offset.error_ns, 4 * kMillisecond);
}

TEST(ClockOffset, AllowsForDriftThatItHasNotMeasured) {
  const ClockReading now = Reading(0, 2 * kHour, 0);
  EXPECT_EQ(CompareClocks({now, now}, {now, now}, {kHour, kHour}).error_ns, 360 * kMillisecond);
}

TEST(ClockOffset, SpansARestartByTheWallClock) {
  v1::Node then;
  then.set_boot_id("earlier");
  then.mutable_clock()->set_boottime_ns(9 * kHour);
  then.mutable_clock()->set_unix_ns(100 * kHour);
  ClockReading now = Reading(0, kHour, 5);
  now.node.set_unix_ns(103 * kHour);
  EXPECT_EQ(OnBootOf(then, now).node.boottime_ns(), 12 * kHour);
  EXPECT_EQ(OnBootOf(then, now).error_ns, kSecond + 5);
}

}  // namespace
}  // namespace rocprofd::merge
