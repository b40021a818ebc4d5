#include "daemon/api/metrics/workloads.h"

#include <gmock/gmock.h>

#include <string>

namespace rocprofd::daemon {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::Field;
using ::testing::Not;
using ::testing::SizeIs;

Workload Job(size_t id) { return {.gpu_id = 7, .uid = 1000, .job = std::to_string(id)}; }

auto IsOf(const Workload& workload) { return Field(&WorkloadFigures::workload, workload); }

TEST(WorkloadAccounts, AnEndedJobLingersAndThenGoes) {
  WorkloadAccounts accounts(std::nullopt);
  accounts.Use(Job(1), kSecond).all_kernels += {3, 0.5};
  const uint64_t last_ns = kSecond + WorkloadAccounts::kLingerNs;
  accounts.Use(Job(2), last_ns);
  EXPECT_EQ(accounts.Publish(last_ns).at(0).all_kernels.dispatches, 3);
  EXPECT_THAT(accounts.Publish(last_ns + 1), ElementsAre(IsOf(Job(2))));
}

TEST(WorkloadAccounts, ThoseBeyondTheLimitAreCountedTogether) {
  WorkloadAccounts accounts(std::nullopt);
  for (size_t i = 0; i < kMaxWorkloads + 30; ++i) accounts.Use(Job(i), 1).all_kernels += {1, 1};
  const std::vector<WorkloadFigures> all = accounts.Publish(1);
  ASSERT_THAT(all, SizeIs(kMaxWorkloads + 1));
  EXPECT_EQ(all.front().workload, Workload::Overflow(7));
  EXPECT_EQ(all.front().all_kernels.dispatches, 30);
}

TEST(WorkloadAccounts, AtTheLimitAnEndedJobMakesRoomOnceItHasBeenPublished) {
  WorkloadAccounts accounts(std::nullopt);
  for (size_t i = 0; i < kMaxWorkloads; ++i) accounts.Use(Job(i), i == 5 ? 1 : 2);
  accounts.Publish(2);
  accounts.Use(Job(9000), 3);
  accounts.Use(Job(9001), 3);
  const std::vector<WorkloadFigures> all = accounts.Publish(3);
  EXPECT_THAT(all, Contains(IsOf(Job(9000))));
  EXPECT_THAT(all, Not(Contains(IsOf(Job(5)))));
  EXPECT_THAT(all, Contains(IsOf(Workload::Overflow(7))));
}

}  // namespace
}  // namespace rocprofd::daemon
