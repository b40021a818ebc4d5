#include "daemon/activity/work_state.h"

#include <gtest/gtest.h>

#include <cstdint>
#include <string>

#include "rocprofd/abi/kinds.h"

namespace rocprofd::daemon {
namespace {

constexpr uint32_t kGpu = 77;

template <typename Record>
struct WithText {
  Record fixed{};
  char text[8] = {};

  WithText(uint16_t kind, uint16_t operation, const std::string& data = "") {
    header() = {.size = sizeof(Record),
                .kind = kind,
                .data_size = static_cast<uint32_t>(data.copy(text, sizeof text)),
                .operation = operation,
                .status = ROCPROFD_WORK_IN_FLIGHT};
  }
  rocprofd_record_t& header() { return reinterpret_cast<rocprofd_record_t&>(fixed); }
};

class WorkStateTest : public testing::Test {
 protected:
  void Load(uint32_t kernel_id, const std::string& name) {
    WithText<rocprofd_kernel_symbol_t> symbol(ROCPROFD_KIND_KERNEL_SYMBOL, ROCPROFD_CREATED, name);
    symbol.fixed.kernel_id = symbol.fixed.code_object_id = kernel_id;
    state_.OnCatalog(symbol.header());
  }
  void Unload(uint32_t kernel_id) {
    WithText<rocprofd_code_object_t> code(ROCPROFD_KIND_CODE_OBJECT, ROCPROFD_DESTROYED);
    code.fixed.code_object_id = kernel_id;
    state_.OnCatalog(code.header());
  }
  void SetQueue(uint32_t queue_id, rocprofd_lifetime_t operation) {
    WithText<rocprofd_queue_t> queue(ROCPROFD_KIND_QUEUE, operation);
    queue.fixed.queue_id = queue_id;
    state_.OnCatalog(queue.header());
  }
  // Its id is also when it was submitted.
  void Submit(uint64_t id, uint32_t kernel_id, uint32_t queue_id = 1) {
    WithText<rocprofd_dispatch_t> dispatch(ROCPROFD_KIND_KERNEL_DISPATCH, 0);
    dispatch.fixed.work.id = dispatch.header().start_ns = id;
    dispatch.fixed.gpu_id = kGpu;
    dispatch.fixed.queue_id = queue_id;
    dispatch.fixed.kernel_id = kernel_id;
    state_.OnEvent(dispatch.header());
  }
  void Complete(uint64_t id, uint64_t start_ns, uint64_t end_ns) {
    const abi::Completion completion{.operation = ROCPROFD_KIND_KERNEL_DISPATCH,
                                     .start_ns = start_ns,
                                     .end_ns = end_ns,
                                     .correlation_id = id};
    state_.OnCompletions({&completion, 1});
  }
  v1::Work Describe() const { return state_.Describe({}, 2 * KernelTable::kMaxCounted); }

  WorkState state_;
};

TEST_F(WorkStateTest, AKernelIsAsOldAsTheEndOfTheOneBeforeIt) {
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

TEST_F(WorkStateTest, AQueueCanBeBlockedWithNoKernelBehind) {
  const abi::BlockedQueue blocked{kGpu, 3, 900};
  const v1::Work work = state_.Describe({&blocked, 1}, 0);
  ASSERT_EQ(work.queues_size(), 1);
  EXPECT_TRUE(work.queues(0).blocked());
  EXPECT_EQ(work.queues(0).in_flight(), 0U);
  EXPECT_EQ(work.queues(0).since_ns(), 900U);
}

TEST_F(WorkStateTest, ADestroyedQueueHasNothingInFlight) {
  Submit(1, 1);
  SetQueue(1, ROCPROFD_DESTROYED);
  EXPECT_EQ(Describe().queues_size(), 0);
}

TEST_F(WorkStateTest, AKernelKeepsItsNameIfItsEndComesAfterItsUnloading) {
  Load(1, "ran");
  Load(2, "never");
  Submit(1, 1);
  Unload(1);
  Unload(2);
  Complete(1, 5, 6);
  for (uint32_t id = 0; id < WorkState::kUnloadedKept; ++id) Unload(100 + id);
  EXPECT_EQ(state_.kernels().NameOf(1), "ran");
  EXPECT_EQ(state_.kernels().NameOf(2), "(unknown kernel)");
}

TEST_F(WorkStateTest, RangesAreForgottenWhenTheirEndsMayHaveBeenDropped) {
  WithText<rocprofd_marker_t> marker(ROCPROFD_KIND_MARKER, ROCPROFD_MARKER_NESTED_RANGE, "load");
  state_.OnEvent(marker.header());
  EXPECT_EQ(Describe().open_markers(0).text(), "load");
  state_.OnDrops(abi::kDroppedRangeEnds, 1);
  EXPECT_EQ(Describe().open_markers_size(), 0);
  EXPECT_EQ(Describe().dropped(), 1U);
}

TEST_F(WorkStateTest, KernelsBeyondTheLimitAreCountedTogether) {
  for (uint32_t id = 1; id <= KernelTable::kMaxCounted + 100; ++id) {
    Load(id, std::to_string(id));
    Submit(id, id);
    Complete(id, 1, 2);
  }
  const v1::Work work = Describe();
  EXPECT_EQ(work.kernels(0).name(), "(other kernels)");
  EXPECT_EQ(work.kernels(0).calls(), 100U);
  EXPECT_EQ(work.gpus(0).calls(), KernelTable::kMaxCounted + 100);
}

TEST_F(WorkStateTest, AFullStateStopsGrowingAndCountsWhatItLeavesOut) {
  for (uint64_t id = 1; id <= 100; ++id) Submit(id, 1);
  state_.set_full(true);
  const size_t bytes = state_.bytes();
  for (uint64_t id = 101; id <= 10'000; ++id) Submit(id, 1);
  EXPECT_EQ(state_.bytes(), bytes);
  EXPECT_EQ(state_.dispatches_in_flight() + state_.dropped(), 10'000U);
}

TEST_F(WorkStateTest, WorkThatCannotBeFollowedStillCountsAsProgress) {
  WithText<rocprofd_dispatch_t> dispatch(ROCPROFD_KIND_KERNEL_DISPATCH, 0);
  dispatch.header().status = ROCPROFD_WORK_UNTIMED;
  dispatch.header().start_ns = 700;
  state_.OnEvent(dispatch.header());
  EXPECT_EQ(Describe().last_end_ns(), 700U);
  EXPECT_EQ(Describe().queues_size(), 0);
}

}  // namespace
}  // namespace rocprofd::daemon
