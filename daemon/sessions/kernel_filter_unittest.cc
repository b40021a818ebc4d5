#include "daemon/sessions/kernel_filter.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "daemon/process/test_names.h"
#include "daemon/process/test_node.h"

namespace rocprofd::daemon {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class KernelFilterTest : public testing::Test, private KernelFilter::Output {
 protected:
  KernelFilterTest() {
    LoadKernel(names_, 1, "gemm");
    LoadKernel(names_, 2, "softmax");
    trace_.set_kernel_include_regex("gemm");
  }

  // The dispatches are numbered from 1, and end in the opposite order.
  void Dispatch(const std::vector<uint32_t>& kernel_ids) {
    choice_ = KernelChoice::Compile(trace_).value();
    for (size_t i = 0; i < kernel_ids.size(); ++i)
      filter_.OnSubmitted(DispatchOf(i + 1, kernel_ids[i]), &names_);
    filter_.OnRoundEnd();
    for (size_t i = kernel_ids.size(); i-- > 0;)
      filter_.Add(DispatchOf(i + 1, kernel_ids[i]), &names_);
  }
  void AwaitVerdicts() {
    node_.RunUntil([&] { return !filter_.is_waiting(); });
  }

  TestNode node_;
  Catalog names_;
  v1::Trace trace_;
  KernelChoice choice_;
  KernelFilter filter_{choice_, node_.services.loop, "queue", *this};
  std::vector<uint64_t> kept_;
  uint64_t undecided_ = 0;

 private:
  void OnKept(const rocprofd_dispatch_t& dispatch, const NamePtr&) override {
    kept_.push_back(dispatch.work.id);
  }
  void OnUndecided(uint64_t dispatches) override { undecided_ += dispatches; }
  void OnVerdict() override {}
};

TEST_F(KernelFilterTest, NothingPassesBeforeItsVerdict) {
  Dispatch({1, 2, 1});
  EXPECT_THAT(kept_, IsEmpty());
  AwaitVerdicts();
  EXPECT_THAT(kept_, ElementsAre(3, 1));
  EXPECT_EQ(filter_.filtered_out(), 1);
}

TEST_F(KernelFilterTest, WhatCannotWaitIsDroppedAndNotLetThrough) {
  Dispatch({1, 2, 1});
  filter_.GiveUp();
  EXPECT_THAT(kept_, IsEmpty());
  EXPECT_EQ(undecided_, 3);
}

TEST_F(KernelFilterTest, ANameMayComeLateOrNever) {
  Dispatch({3, 4});
  filter_.OnName(LoadKernel(names_, 3, "late_gemm"));
  filter_.GiveUpOnNames();
  AwaitVerdicts();
  EXPECT_THAT(kept_, ElementsAre(1));
  EXPECT_EQ(undecided_, 1);
}

TEST_F(KernelFilterTest, ANamelessKernelBehindAPendingVerdictIsGivenUpToo) {
  Dispatch({1, 4, 1});
  filter_.GiveUpOnNames();
  AwaitVerdicts();
  EXPECT_THAT(kept_, ElementsAre(3, 1));
  EXPECT_EQ(undecided_, 1);
}

TEST_F(KernelFilterTest, IterationsCountInTheOrderOfSubmission) {
  v1::IterationRange& second = *trace_.add_kernel_iterations();
  second.set_first(2);
  second.set_last(2);
  Dispatch({1, 2, 2, 1, 1, 1});
  AwaitVerdicts();
  EXPECT_THAT(kept_, ElementsAre(4));
}

}  // namespace
}  // namespace rocprofd::daemon
