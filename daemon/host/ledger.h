// What each tenant may spend, and spends, of the daemon's memory, its disk and the GPUs' leases.
// main() owns it, on the event loop's thread.
//
// A tenant is held to their quota, and all tenants together to the node's limits. Of those, nobody
// may take more than four fifths of what the others leave. So the node never fills up, and as it
// comes close, it is the largest user who gives way.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/config/options.h"
#include "daemon/host/tenant.h"

namespace rocprofd::daemon {

enum class Resource { kMemory, kDisk };

// How much of one resource a tenant has, and may have.
struct Allowance {
  bool is_exceeded() const { return used > limit; }
  uint64_t room() const { return used < limit ? limit - used : 0; }
  // "memory quota of 4 GB"
  std::string DescribeLimit() const;

  Resource resource;
  uint64_t used = 0;
  uint64_t limit = 0;
  bool is_share_of_node = false;  // Otherwise the limit is their quota.
};

class Ledger {
 public:
  struct Account {
    Tenant tenant;
    std::array<uint64_t, 2> used = {};  // By Resource.
  };

  // Bytes that the daemon holds for a tenant, for as long as this lives.
  class Charge {
   public:
    Charge(Ledger& ledger, const Tenant& tenant, Resource resource);
    ~Charge() { Set(0); }
    Charge(const Charge&) = delete;
    Charge& operator=(const Charge&) = delete;

    void Set(uint64_t bytes);
    uint64_t bytes() const { return bytes_; }
    // The allowance counts all the tenant's charges.
    Allowance allowance() const { return ledger_.AllowanceOf(*account_, resource_); }

   private:
    Ledger& ledger_;
    const std::shared_ptr<Account> account_;
    const Resource resource_;
    uint64_t bytes_ = 0;
  };

  // A reload may change the `quotas`.
  explicit Ledger(const Quotas& quotas, NodeLimits limits = {~uint64_t{0}, ~uint64_t{0}})
      : quotas_(quotas), limits_(limits) {}

  const Quota& QuotaOf(const Tenant& tenant) const;
  Allowance AllowanceOf(const Tenant& tenant, Resource resource) const;
  Allowance NodeAllowance(Resource resource) const;
  void set_node_limits(NodeLimits limits) { limits_ = limits; }
  // Returns the accounts that use any memory or disk.
  std::vector<Account> Accounts() const;

  void SpendLeaseTime(const Tenant& tenant, uint64_t ns, uint64_t now_ns);
  // Returns the tenant's time with leases in the last 24 hours.
  uint64_t LeaseTimeOf(const Tenant& tenant, uint64_t now_ns);

 private:
  struct LeaseTime {
    uint64_t since_ns;
    uint64_t ns;
  };

  std::shared_ptr<Account> Open(const Tenant& tenant);
  Allowance AllowanceOf(const Account& account, Resource resource) const;

  const Quotas& quotas_;
  NodeLimits limits_;
  std::array<uint64_t, 2> used_ = {};
  // Both maps are keyed by Tenant::account().
  std::map<std::string, std::weak_ptr<Account>> accounts_;
  std::map<std::string, std::deque<LeaseTime>> lease_times_;
};

}  // namespace rocprofd::daemon
