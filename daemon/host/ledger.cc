#include "daemon/host/ledger.h"

#include <fmt/format.h>

#include <algorithm>

namespace rocprofd::daemon {
namespace {

// Lease time is forgotten in steps of this length.
constexpr uint64_t kLeaseStepNs = 60 * kSecond;

size_t Index(Resource resource) { return static_cast<size_t>(resource); }

}  // namespace

std::string Allowance::DescribeLimit() const {
  const char* name = resource == Resource::kMemory ? "memory" : "disk";
  return is_share_of_node ? fmt::format("{} that other tenants leave of the node's {} limit",
                                        FormatSize(limit), name)
                          : fmt::format("{} quota of {}", name, FormatSize(limit));
}

const Quota& Ledger::QuotaOf(const Tenant& tenant) const {
  if (tenant.is_pod()) {
    const auto found = quotas_.by_namespace.find(tenant.pod_namespace);
    return found != quotas_.by_namespace.end() ? found->second : quotas_.everyone;
  }
  const auto found = quotas_.by_user.find(tenant.uid);
  const bool is_someone_else = tenant.uid == 0 && !tenant.is_administrator();
  return found != quotas_.by_user.end() && !is_someone_else ? found->second : quotas_.everyone;
}

Allowance Ledger::AllowanceOf(const Tenant& tenant, Resource resource) const {
  const auto found = accounts_.find(tenant.account());
  const std::shared_ptr<Account> account =
      found != accounts_.end() ? found->second.lock() : nullptr;
  return AllowanceOf({tenant, account ? account->used : Account().used}, resource);
}

Allowance Ledger::AllowanceOf(const Account& account, Resource resource) const {
  const Quota& quotas = QuotaOf(account.tenant);
  const uint64_t quota = resource == Resource::kMemory ? quotas.memory_bytes : quotas.disk_bytes;
  const uint64_t used = account.used[Index(resource)];
  Allowance of_others = NodeAllowance(resource);
  of_others.used -= used;
  const uint64_t share = of_others.room() / 5 * 4;
  return {resource, used, std::min(quota, share), share < quota};
}

Allowance Ledger::NodeAllowance(Resource resource) const {
  return {resource, used_[Index(resource)],
          resource == Resource::kMemory ? limits_.memory_bytes : limits_.disk_bytes};
}

std::vector<Ledger::Account> Ledger::Accounts() const {
  std::vector<Account> accounts;
  for (const auto& [name, entry] : accounts_) {
    const std::shared_ptr<Account> account = entry.lock();
    if (account && account->used != Account().used) accounts.push_back(*account);
  }
  return accounts;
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

std::shared_ptr<Ledger::Account> Ledger::Open(const Tenant& tenant) {
  std::shared_ptr<Account> account = accounts_[tenant.account()].lock();
  if (!account) {
    accounts_[tenant.account()] = account = std::make_shared<Account>(Account{tenant});
    std::erase_if(accounts_, [](const auto& entry) { return entry.second.expired(); });
  }
  // A pod's stored sessions do not tell its namespace, which chooses its quota.
  if (!tenant.pod_namespace.empty()) account->tenant.pod_namespace = tenant.pod_namespace;
  return account;
}

Ledger::Charge::Charge(Ledger& ledger, const Tenant& tenant, Resource resource)
    : ledger_(ledger), account_(ledger.Open(tenant)), resource_(resource) {}

void Ledger::Charge::Set(uint64_t bytes) {
  account_->used[Index(resource_)] += bytes - bytes_;
  ledger_.used_[Index(resource_)] += bytes - bytes_;
  bytes_ = bytes;
}

}  // namespace rocprofd::daemon
