#include "daemon/runtime/workers.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <latch>

#include "daemon/runtime/event_loop.h"

namespace rocprofd::daemon {
namespace {

TEST(WorkersTest, AQueueKeepsItsOrderAndHoldsUpNoOther) {
  std::latch released(1);
  std::vector<int> order;
  {
    Workers workers;
    workers.Post("stuck", [&] { released.wait(); });
    for (int i = 0; i < 3; ++i) workers.Post("stuck", [&, i] { order.push_back(i); });
    EXPECT_EQ(workers.Call("other", [&] { return order.size(); }), 0);
    released.count_down();
  }
  EXPECT_THAT(order, testing::ElementsAre(0, 1, 2));
}

TEST(WorkersTest, WhatWasOffloadedForAnOwnerThatHasGoneIsDropped) {
  const Clock clock;
  EventLoop loop(clock);
  std::optional<Lifetime> gone(std::in_place);
  const Lifetime alive;
  std::vector<int> results;
  auto keep = [&](int result) { results.push_back(result); };
  loop.Offload(
      "queue", *gone, [] { return 1; }, keep);
  loop.Offload(
      "queue", alive, [] { return 2; }, keep);
  gone.reset();
  loop.Run([&](uint64_t) {
    if (!results.empty()) loop.Quit();
    return kNever;
  });
  EXPECT_THAT(results, testing::ElementsAre(2));
}

}  // namespace
}  // namespace rocprofd::daemon
