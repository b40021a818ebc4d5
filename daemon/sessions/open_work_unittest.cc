#include "daemon/sessions/open_work.h"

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
  OpenWork work{KernelFilter(v1::Trace())};
  work.Begin(dispatch.work.record, emit);
  work.Complete({&completion, 1}, emit);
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

}  // namespace
}  // namespace rocprofd::daemon
