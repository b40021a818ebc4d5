#include "daemon/ingest/tenant_scheduler.h"

#include <gtest/gtest.h>

#include <deque>

#include "base/units.h"

namespace rocprofd::daemon {
namespace {

uint64_t CpuNs() { return abi::ReadNs(CLOCK_THREAD_CPUTIME_ID); }

void Spin(uint64_t ns) {
  for (const uint64_t until_ns = CpuNs() + ns; CpuNs() < until_ns;) {
  }
}

class TenantSchedulerTest : public testing::Test {
 protected:
  // It always has more to do, and adds the CPU time that it gets to `spent_ns`.
  void AddFlood(const Tenant& tenant, uint64_t step_ns, uint64_t& spent_ns) {
    tasks_.emplace_back(scheduler_, tenant, [step_ns, &spent_ns](const CpuBudget& budget) {
      const uint64_t began_ns = CpuNs();
      do {
        Spin(step_ns);
      } while (!budget.IsSpent());
      spent_ns += CpuNs() - began_ns;
      return 0;
    });
  }
  void ExpectEqualShares() {
    while (alice_ns_ + bob_ns_ < 300 * kMillisecond) scheduler_.Tick();
    EXPECT_NEAR(static_cast<double>(alice_ns_) / (alice_ns_ + bob_ns_), 0.5, 0.15);
  }

  const Tenant alice_{.uid = 1000}, bob_{.uid = 1001};
  uint64_t alice_ns_ = 0, bob_ns_ = 0;
  const Clock clock_;
  EventLoop loop_{clock_};
  TenantScheduler scheduler_{loop_};
  std::deque<TenantScheduler::Task> tasks_;
};

TEST_F(TenantSchedulerTest, MoreTasksAndMoreContainersBuyNoMoreTime) {
  for (int i = 0; i < 16; ++i)
    AddFlood({1000, "container/" + std::to_string(i)}, 50 * kMicrosecond, alice_ns_);
  AddFlood(bob_, 50 * kMicrosecond, bob_ns_);
  ExpectEqualShares();
}

TEST_F(TenantSchedulerTest, WorkThatOverrunsItsSliceIsPaidBack) {
  AddFlood(alice_, 10 * kMillisecond, alice_ns_);
  AddFlood(bob_, 50 * kMicrosecond, bob_ns_);
  ExpectEqualShares();
}

TEST_F(TenantSchedulerTest, AFloodOfRequestsStarvesNeitherAnotherTenantNorItsOwnTasks) {
  int served = 0;
  for (int i = 0; i < 1000; ++i) {
    scheduler_.Post(alice_, [&] {
      Spin(kMillisecond);
      ++served;
    });
  }
  AddFlood(alice_, 50 * kMicrosecond, alice_ns_);
  AddFlood(bob_, 50 * kMicrosecond, bob_ns_);
  while (alice_ns_ == 0 || bob_ns_ == 0) scheduler_.Tick();
  EXPECT_LT(served, 100);
}

}  // namespace
}  // namespace rocprofd::daemon
