#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <string>

#include "daemon/options.h"
#include "daemon/tenants/tenant.h"

namespace rocprofd::daemon {

class MemoryCharge;

// Each tenant's quota, and what they spend of the daemon's memory and of the GPUs' leases. For the
// loop's thread.
class Ledger {
 public:
  explicit Ledger(const Quotas& quotas) : quotas_(quotas) {}

  const Quota& QuotaOf(const Tenant& tenant) const;

  uint64_t MemoryOf(const Tenant& tenant) const;

  void SpendLeaseTime(const Tenant& tenant, uint64_t ns, uint64_t now_ns);
  // In the last 24 hours.
  uint64_t LeaseTimeOf(const Tenant& tenant, uint64_t now_ns);

 private:
  friend class MemoryCharge;

  struct LeaseTime {
    uint64_t since_ns;
    uint64_t ns;
  };

  const Quotas& quotas_;
  // Both by account.
  std::map<std::string, std::weak_ptr<uint64_t>> memory_;
  std::map<std::string, std::deque<LeaseTime>> lease_times_;
};

// Memory that the daemon holds for a tenant, for as long as this lives.
class MemoryCharge {
 public:
  MemoryCharge(Ledger& ledger, Tenant tenant);
  ~MemoryCharge() { Set(0); }
  MemoryCharge(const MemoryCharge&) = delete;
  MemoryCharge& operator=(const MemoryCharge&) = delete;

  void Set(uint64_t bytes) {
    *total_ += bytes - bytes_;
    bytes_ = bytes;
  }
  uint64_t bytes() const { return bytes_; }

  // Of all the tenant's charges.
  uint64_t total() const { return *total_; }
  uint64_t quota() const { return ledger_.QuotaOf(tenant_).memory_bytes; }
  bool IsOverQuota() const { return total() > quota(); }

 private:
  const Ledger& ledger_;
  const Tenant tenant_;
  std::shared_ptr<uint64_t> total_;
  uint64_t bytes_ = 0;
};

}  // namespace rocprofd::daemon
