#include "daemon/storage/fetch.h"

#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <vector>

#include "capture/block.h"
#include "capture/column_codec.h"
#include "capture/schema.h"

namespace rocprofd::daemon {
namespace {

class FetchTest : public testing::Test {
 protected:
  static constexpr size_t kLane = BlockLog::LaneOf(0);
  static constexpr uint64_t kRecordsPerBlock = 3;

  // Returns the offset after them. All but the newest block are evicted.
  uint64_t AppendToRing(int blocks) {
    capture::RecordList records;
    while (records.count() < kRecordsPerBlock) {
      records.AppendBlank(ROCPROFD_KIND_HSA_CALL, sizeof(rocprofd_record_t), 0);
    }
    const std::string block = capture::MakeRecordBlock(
        encoder_, *capture::FindSchema(ROCPROFD_KIND_HSA_CALL), 1, records);
    for (int i = 0; i < blocks; ++i) {
      log_->EvictDownTo(kLane, 0);
      log_->Append(kLane, block);
    }
    return log_->Publish(kLane, 0);
  }

  uint64_t MissedFrom(uint64_t offset) {
    Fetch fetch(log_, {.offset = offset, .limit = log_->end()});
    for (std::string blocks; !fetch.done();) EXPECT_TRUE(fetch.Next(0, blocks).ok());
    return fetch.missed();
  }

  capture::ColumnEncoder encoder_;
  Workers disk_;
  // Without a directory, its blocks stay in memory.
  const std::shared_ptr<BlockLog> log_ =
      std::make_shared<BlockLog>("/dev/null", std::vector<uint64_t>(2), disk_.QueueNamed("disk"));
};

TEST_F(FetchTest, OneThatResumesCountsWhatWasEvictedMeanwhile) {
  const uint64_t after_four = AppendToRing(4);
  const uint64_t after_nine = AppendToRing(5);
  AppendToRing(1);
  EXPECT_EQ(MissedFrom(0), 9 * kRecordsPerBlock);
  EXPECT_EQ(MissedFrom(after_four), 5 * kRecordsPerBlock);
  EXPECT_EQ(MissedFrom(after_nine), 0);
}

TEST_F(FetchTest, OneThatResumesLongAfterCountsNoLess) {
  const uint64_t long_ago = AppendToRing(1001);
  const uint64_t lately = AppendToRing(5000);
  AppendToRing(1001);
  EXPECT_EQ(MissedFrom(lately), 1000 * kRecordsPerBlock);
  EXPECT_GE(MissedFrom(long_ago), 6000 * kRecordsPerBlock);
}

TEST_F(FetchTest, AnOffsetPastTheEndFreesNothing) {
  Fetch fetch(log_, {.offset = AppendToRing(1) + 1, .buffers_to_free = {0}});
  std::string blocks;
  EXPECT_TRUE(absl::IsOutOfRange(fetch.Next(0, blocks).status()));
  EXPECT_EQ(log_->UsageOf(kLane).held, kRecordsPerBlock);
}

}  // namespace
}  // namespace rocprofd::daemon
