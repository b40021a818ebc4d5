#include "daemon/process/busy_time.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <vector>

namespace rocprofd::daemon {
namespace {

TEST(BusyTime, CountsOverlapsOnceInAnyOrder) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 200; ++round) {
    BusyTime busy;
    std::vector<bool> is_busy(500);
    for (int kernel = 0; kernel < 30; ++kernel) {
      const uint64_t start = random() % 450, end = start + random() % 50;
      busy.Add(start, end);
      std::fill(is_busy.begin() + start, is_busy.begin() + end, true);
    }
    EXPECT_EQ(static_cast<int64_t>(busy.ns()), std::count(is_busy.begin(), is_busy.end(), true));
  }
}

TEST(BusyTime, ALongKernelCoversMoreShortOnesThanAreKept) {
  BusyTime busy;
  for (uint64_t start = 0; start < 1'000'000; start += 100) busy.Add(start, start + 25);
  EXPECT_EQ(busy.ns(), 250'000U);
  busy.Add(500'000, 1'000'000);
  EXPECT_NEAR(busy.ns(), 125'000 + 500'000, 100);
  EXPECT_LT(busy.bytes(), 8192U);
}

}  // namespace
}  // namespace rocprofd::daemon
