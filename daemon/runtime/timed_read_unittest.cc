#include "daemon/runtime/timed_read.h"

#include <gtest/gtest.h>
#include <pthread.h>

#include "base/units.h"

namespace rocprofd::daemon {
namespace {

TEST(CachedWithTimeout, KeepsTheOldValueUntilTheOneReadReturns) {
  std::promise<int> source;
  CachedWithTimeout<int> cached(1);
  cached.Refresh([answer = source.get_future()]() mutable { return answer.get(); }, 0);
  cached.Refresh([] { return 3; }, kMillisecond);
  EXPECT_EQ(cached.value(), 1);
  source.set_value(2);
  cached.Refresh([] { return 3; }, kDay);
  EXPECT_EQ(cached.value(), 2);
}

TEST(CachedWithTimeout, OutlastsALackOfThreads) {
  pthread_attr_t usual, impossible;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, size_t{1} << 60);
  CachedWithTimeout<int> cached(1);

  ASSERT_EQ(pthread_setattr_default_np(&impossible), 0);
  cached.Refresh([] { return 2; }, kDay);
  pthread_setattr_default_np(&usual);
  EXPECT_EQ(cached.value(), 1);

  cached.Refresh([] { return 3; }, kDay);
  EXPECT_EQ(cached.value(), 3);
}

}  // namespace
}  // namespace rocprofd::daemon
