#include "daemon/host/ledger.h"

#include <gtest/gtest.h>

#include "base/units.h"

namespace rocprofd::daemon {
namespace {

TEST(LedgerTest, TenantsWithinTheirQuotasCannotFillTheNodeAndTheLargestGivesWay) {
  const Quotas quotas;
  Ledger ledger(quotas, {100 * kMB, 100 * kMB});
  Ledger::Charge first(ledger, {1000}, Resource::kMemory),
      second(ledger, {1001}, Resource::kMemory);
  EXPECT_EQ(first.allowance().limit, 80 * kMB);
  EXPECT_TRUE(first.allowance().is_share_of_node);

  first.Set(80 * kMB);
  EXPECT_EQ(second.allowance().limit, 16 * kMB);
  second.Set(10 * kMB);
  EXPECT_TRUE(first.allowance().is_exceeded());
  EXPECT_FALSE(second.allowance().is_exceeded());
  EXPECT_EQ(ledger.NodeAllowance(Resource::kMemory).used, 90 * kMB);
  EXPECT_EQ(ledger.NodeAllowance(Resource::kDisk).used, 0);
}

TEST(LedgerTest, AUsersContainersShareAnAccountThatEndsWithItsLastCharge) {
  const Quotas quotas;
  Ledger ledger(quotas);
  {
    Ledger::Charge on_host(ledger, {1000}, Resource::kDisk);
    Ledger::Charge in_container(ledger, {1000, "container/1"}, Resource::kDisk);
    on_host.Set(1);
    in_container.Set(2);
    EXPECT_EQ(ledger.AllowanceOf(Tenant{1000}, Resource::kDisk).used, 3);
  }
  EXPECT_TRUE(ledger.Accounts().empty());
}

}  // namespace
}  // namespace rocprofd::daemon
