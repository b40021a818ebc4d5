#include <gtest/gtest.h>

#include "client/analysis/report_tables.h"

namespace rocprofd::analysis {
namespace {

TEST(DescribeGap, HasWordsForEveryGapOfThisBuild) {
  for (int gap = v1::GAP_UNSPECIFIED + 1; gap <= v1::Gap_MAX; ++gap) {
    EXPECT_EQ(DescribeGap(gap) != "unknown", v1::Gap_IsValid(gap)) << "gap " << gap;
  }
  EXPECT_EQ(DescribeGap(v1::GAP_NO_DRIVER_EVENTS), "driver events");
}

}  // namespace
}  // namespace rocprofd::analysis
