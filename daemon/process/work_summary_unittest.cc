#include "daemon/process/work_summary.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <string>

#include "daemon/process/test_names.h"

namespace rocprofd::daemon {
namespace {

class WorkSummaryTest : public testing::Test {
 protected:
  void Load(uint32_t kernel_id, const std::string& name) {
    LoadKernel(model_.names, kernel_id, name);
  }
  void SetQueue(uint32_t id, rocprofd_lifetime_t operation) {
    AddName(model_.names, ROCPROFD_KIND_QUEUE, id, "", operation);
  }
  void Submit(uint64_t id, uint32_t kernel_id,
              rocprofd_work_status_t status = ROCPROFD_WORK_IN_FLIGHT) {
    model_.open_work.Begin(DispatchOf(id, kernel_id, status).work.record, finish_);
  }
  void Complete(uint64_t id, uint64_t start_ns, uint64_t end_ns) {
    model_.open_work.Complete({.operation = ROCPROFD_KIND_KERNEL_DISPATCH,
                               .start_ns = start_ns,
                               .end_ns = end_ns,
                               .correlation_id = id},
                              finish_);
  }
  v1::Work Describe(std::span<const abi::BlockedQueue> blocked = {}) const {
    KernelNamer namer;
    return WorkSummary::Of(model_, HistoryKinds(), blocked)
        .Describe(2 * Progress::kMaxKernels, namer);
  }

  ProcessModel model_;
  const std::function<void(const rocprofd_record_t&)> finish_ =
      [this](const rocprofd_record_t& work) {
        model_.progress.OnFinished(work, model_.names, /*now_ns=*/700);
      };
};

TEST_F(WorkSummaryTest, AKernelIsAsOldAsTheEndOfTheOneBeforeIt) {
  SetQueue(1, ROCPROFD_CREATED);
  Load(1, "first");
  Load(2, "_Z1fi");
  Submit(12, 1);
  Submit(11, 2);
  Submit(10, 1);
  Complete(10, 20, 500);
  const v1::Work work = Describe();
  ASSERT_EQ(work.queues_size(), 1);
  EXPECT_EQ(work.queues(0).kernel(), "f(int)");
  EXPECT_EQ(work.queues(0).in_flight(), 2U);
  EXPECT_EQ(work.queues(0).since_ns(), 500U);
  EXPECT_EQ(work.last_kernel().name(), "first");
  EXPECT_EQ(work.gpus(0).total_ns(), 480U);
}

TEST_F(WorkSummaryTest, AQueueCanBeBlockedWithNoKernelBehind) {
  const abi::BlockedQueue blocked{77, 3, 900};
  const v1::Work work = Describe({&blocked, 1});
  ASSERT_EQ(work.queues_size(), 1);
  EXPECT_TRUE(work.queues(0).blocked());
  EXPECT_EQ(work.queues(0).in_flight(), 0U);
  EXPECT_EQ(work.queues(0).since_ns(), 900U);
}

TEST_F(WorkSummaryTest, ADestroyedQueueHasNothingInFlight) {
  SetQueue(1, ROCPROFD_CREATED);
  Submit(1, 1);
  SetQueue(1, ROCPROFD_DESTROYED);
  EXPECT_EQ(Describe().queues_size(), 0);
}

TEST_F(WorkSummaryTest, AKernelKeepsItsNameIfItsEndComesAfterItsUnloading) {
  Load(1, "ran");
  Submit(1, 1);
  model_.names.MarkAllUnloaded(2);
  Complete(1, 5, 6);
  model_.names.Sweep(kNever, {}, kNever);
  EXPECT_EQ(Describe().kernels(0).name(), "ran");
}

TEST_F(WorkSummaryTest, RangesAreLeftOutWhenTheirEndsMayHaveBeenDropped) {
  const rocprofd_marker_t range{.record = {.size = sizeof range,
                                           .kind = ROCPROFD_KIND_MARKER,
                                           .status = ROCPROFD_WORK_IN_FLIGHT},
                                .id = 1};
  model_.open_work.Begin(range.record, finish_);
  EXPECT_EQ(Describe().open_markers_size(), 1);
  model_.open_work.Doubt(capture::kRangeKinds);
  model_.losses.AddDrops(abi::kDroppedRangeEnds, 1, {1, 2});
  EXPECT_EQ(Describe().open_markers_size(), 0);
  EXPECT_EQ(Describe().dropped(), 1U);
}

TEST_F(WorkSummaryTest, KernelsBeyondTheLimitAreCountedTogether) {
  for (uint32_t id = 1; id <= Progress::kMaxKernels + 100; ++id) {
    Load(id, std::to_string(id));
    Submit(id, id);
    Complete(id, 1, 2);
  }
  const v1::Work work = Describe();
  EXPECT_EQ(work.kernels(0).name(), "(other kernels)");
  EXPECT_EQ(work.kernels(0).calls(), 100U);
  EXPECT_EQ(work.gpus(0).calls(), Progress::kMaxKernels + 100);
}

TEST_F(WorkSummaryTest, AFullTableStopsGrowingAndPassesOnWhatItLeavesOut) {
  for (uint64_t id = 1; id <= 100; ++id) Submit(id, 1);
  model_.open_work.set_is_full(true);
  const size_t bytes = model_.open_work.bytes();
  uint64_t left_out = 0;
  for (uint64_t id = 101; id <= 10'000; ++id) {
    model_.open_work.Begin(DispatchOf(id, 1, ROCPROFD_WORK_IN_FLIGHT).work.record,
                           [&](const rocprofd_record_t&) { ++left_out; });
  }
  EXPECT_EQ(model_.open_work.bytes(), bytes);
  EXPECT_EQ(Describe().queues(0).in_flight() + left_out, 10'000U);
  EXPECT_TRUE(model_.open_work.TakeOverflow().work);
}

TEST_F(WorkSummaryTest, WorkThatCannotBeFollowedStillCountsAsProgress) {
  Submit(700, 1, ROCPROFD_WORK_UNTIMED);
  EXPECT_EQ(Describe().last_end_ns(), 700U);
  EXPECT_EQ(Describe().queues_size(), 0);
}

}  // namespace
}  // namespace rocprofd::daemon
