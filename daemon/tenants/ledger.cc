#include "daemon/tenants/ledger.h"

namespace rocprofd::daemon {
namespace {

// Lease time is forgotten in steps of this length.
constexpr uint64_t kLeaseStepNs = 60 * kSecond;

}  // namespace

const Quota& Ledger::QuotaOf(const Tenant& tenant) const {
  if (tenant.is_pod()) {
    const auto found = quotas_.by_namespace.find(tenant.pod_namespace);
    return found != quotas_.by_namespace.end() ? found->second : quotas_.everyone;
  }
  const auto found = quotas_.by_user.find(tenant.uid);
  const bool is_someone_else = tenant.uid == 0 && !tenant.is_administrator();
  return found != quotas_.by_user.end() && !is_someone_else ? found->second : quotas_.everyone;
}

uint64_t Ledger::MemoryOf(const Tenant& tenant) const {
  const auto found = memory_.find(tenant.account());
  const std::shared_ptr<uint64_t> total = found != memory_.end() ? found->second.lock() : nullptr;
  return total ? *total : 0;
}

void Ledger::SpendLeaseTime(const Tenant& tenant, uint64_t ns, uint64_t now_ns) {
  std::deque<LeaseTime>& times = lease_times_[tenant.account()];
  if (times.empty() || times.back().since_ns + kLeaseStepNs <= now_ns) times.push_back({now_ns, 0});
  times.back().ns += ns;
}

uint64_t Ledger::LeaseTimeOf(const Tenant& tenant, uint64_t now_ns) {
  for (auto& [account, times] : lease_times_) {
    while (!times.empty() && times.front().since_ns + kDay <= now_ns) times.pop_front();
  }
  std::erase_if(lease_times_, [](const auto& entry) { return entry.second.empty(); });
  const auto found = lease_times_.find(tenant.account());
  if (found == lease_times_.end()) return 0;
  uint64_t total = 0;
  for (const LeaseTime& time : found->second) total += time.ns;
  return total;
}

MemoryCharge::MemoryCharge(Ledger& ledger, Tenant tenant)
    : ledger_(ledger), tenant_(std::move(tenant)) {
  std::erase_if(ledger.memory_, [](const auto& entry) { return entry.second.expired(); });
  std::weak_ptr<uint64_t>& shared = ledger.memory_[tenant_.account()];
  total_ = shared.lock();
  if (!total_) shared = total_ = std::make_shared<uint64_t>(0);
}

}  // namespace rocprofd::daemon
