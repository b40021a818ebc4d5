#include "daemon/process/open_work.h"

#include <gtest/gtest.h>

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kSubmitNs = 1000;

rocprofd_record_t DispatchEnding(uint64_t start_ns, uint64_t end_ns) {
  const rocprofd_dispatch_t dispatch{.work = {.record = {.size = sizeof dispatch,
                                                         .kind = ROCPROFD_KIND_KERNEL_DISPATCH,
                                                         .status = ROCPROFD_WORK_IN_FLIGHT,
                                                         .start_ns = kSubmitNs,
                                                         .end_ns = kSubmitNs},
                                              .id = 1}};
  const abi::Completion completion{.operation = ROCPROFD_KIND_KERNEL_DISPATCH,
                                   .start_ns = start_ns,
                                   .end_ns = end_ns,
                                   .correlation_id = 1};
  rocprofd_record_t emitted{};
  auto emit = [&](const rocprofd_record_t& record) { emitted = record; };
  OpenWork work;
  work.Begin(dispatch.work.record, emit);
  work.Complete(completion, emit);
  return emitted;
}

TEST(OpenWorkTest, InvertedAndAbsentTimesAreFlagged) {
  for (const rocprofd_record_t& record : {DispatchEnding(3000, 2000), DispatchEnding(0, 2000)}) {
    EXPECT_EQ(record.status, ROCPROFD_WORK_UNTIMED);
    EXPECT_EQ(record.start_ns, kSubmitNs);
    EXPECT_EQ(record.end_ns, kSubmitNs);
  }
}

TEST(OpenWorkTest, TheTimesOfASkewedDeviceAreKept) {
  const rocprofd_record_t record = DispatchEnding(800, 900);
  EXPECT_EQ(record.status, ROCPROFD_WORK_DONE);
  EXPECT_EQ(record.start_ns, 800);
  EXPECT_EQ(record.end_ns, 900);
}

class OpenWorkLimitsTest : public testing::Test {
 protected:
  // A long text fills the room with few records.
  template <typename Record>
  void Begin(uint16_t kind, uint64_t id, uint32_t text_bytes) {
    std::vector<uint64_t> words((sizeof(Record) + text_bytes) / sizeof(uint64_t));
    auto& record = *reinterpret_cast<rocprofd_record_t*>(words.data());
    record = {.size = sizeof(Record),
              .kind = kind,
              .data_size = text_bytes,
              .status = ROCPROFD_WORK_IN_FLIGHT,
              .start_ns = id};
    abi::As<rocprofd_work_t>(record).id = id;
    work_.Begin(record, [&](const rocprofd_record_t&) { ++given_up_; });
  }
  void BeginRange(uint64_t id) { Begin<rocprofd_marker_t>(ROCPROFD_KIND_MARKER, id, 64 << 10); }
  void BeginDispatch(uint64_t id, uint32_t padding = 0) {
    Begin<rocprofd_dispatch_t>(ROCPROFD_KIND_KERNEL_DISPATCH, id, padding);
  }

  // Whether it got its times.
  bool End(uint16_t kind, uint64_t id) {
    const abi::Completion end{
        .operation = kind, .start_ns = id, .end_ns = id, .correlation_id = id};
    bool is_done = false;
    work_.Complete(end, [&](const auto& done) { is_done = done.status == ROCPROFD_WORK_DONE; });
    return is_done;
  }

  OpenWork work_;
  uint64_t given_up_ = 0;
};

TEST_F(OpenWorkLimitsTest, LeakedRangesCostOnlyTheOldestRanges) {
  constexpr uint64_t kLeaked = 2000;
  for (uint64_t id = 1; id <= kLeaked; ++id) BeginRange(id);
  EXPECT_GT(given_up_, kLeaked / 2);
  EXPECT_LT(work_.bytes(), 32 << 20);
  BeginDispatch(1);
  EXPECT_TRUE(End(ROCPROFD_KIND_KERNEL_DISPATCH, 1));
  EXPECT_TRUE(End(ROCPROFD_KIND_MARKER, kLeaked));
  EXPECT_FALSE(End(ROCPROFD_KIND_MARKER, kLeaked + 1));  // It began before the session.
  const OpenWork::Overflow overflow = work_.TakeOverflow();
  EXPECT_TRUE(overflow.ranges && !overflow.range_ends && !overflow.work);

  EXPECT_FALSE(End(ROCPROFD_KIND_MARKER, 1));
  EXPECT_TRUE(work_.TakeOverflow().range_ends);
}

TEST_F(OpenWorkLimitsTest, WorkBeyondTheLimitIsOwnedUpTo) {
  uint64_t id = 0;
  while (!work_.TakeOverflow().work) {
    ASSERT_EQ(given_up_, 0);
    BeginDispatch(++id, 1 << 20);
  }
  EXPECT_EQ(given_up_, 1);
  EXPECT_TRUE(End(ROCPROFD_KIND_KERNEL_DISPATCH, id - 1));
}

}  // namespace
}  // namespace rocprofd::daemon
