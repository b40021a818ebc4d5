#include "daemon/patient.h"

#include <gtest/gtest.h>
#include <pthread.h>

#include "base/units.h"

namespace rocprofd::daemon {
namespace {

TEST(Patient, KeepsTheOldValueUntilTheOneReadReturns) {
  std::promise<int> source;
  Patient<int> patient(1);
  patient.Refresh([answer = source.get_future()]() mutable { return answer.get(); }, 0);
  patient.Refresh([] { return 3; }, kMillisecond);
  EXPECT_EQ(patient.value(), 1);
  source.set_value(2);
  patient.Refresh([] { return 3; }, kDay);
  EXPECT_EQ(patient.value(), 2);
}

TEST(Patient, OutlastsALackOfThreads) {
  pthread_attr_t usual, impossible;
  pthread_getattr_default_np(&usual);
  pthread_attr_init(&impossible);
  pthread_attr_setstacksize(&impossible, size_t{1} << 60);
  Patient<int> patient(1);

  ASSERT_EQ(pthread_setattr_default_np(&impossible), 0);
  patient.Refresh([] { return 2; }, kDay);
  pthread_setattr_default_np(&usual);
  EXPECT_EQ(patient.value(), 1);

  patient.Refresh([] { return 3; }, kDay);
  EXPECT_EQ(patient.value(), 3);
}

}  // namespace
}  // namespace rocprofd::daemon
