#include "daemon/api/metrics/workloads.h"

#include <algorithm>
#include <utility>

namespace rocprofd::daemon {

Workload Workload::Of(const ProcessIdentity& process, uint32_t gpu_id) {
  const Placement& placement = process.placement;
  return {.gpu_id = gpu_id,
          .uid = placement.pod_uid.empty() ? std::optional(process.tenant.uid) : std::nullopt,
          .job = placement.job,
          .pod_uid = placement.pod_uid,
          .pod_namespace = placement.pod_namespace,
          .pod = placement.pod_name,
          .container = placement.container_name};
}

WorkloadAccounts::Account& WorkloadAccounts::Use(const Workload& workload, uint64_t now_ns) {
  const bool fits = accounts_.contains(workload) || MakeRoom();
  Account& account = accounts_[fits ? workload : Workload::Overflow(workload.gpu_id)];
  if (top_kernels_ && !account.ranking) account.ranking.emplace(*top_kernels_);
  account.used_ns = now_ns;
  return account;
}

// Only a workload that had ended by the last Publish(), and so has had its last values published,
// may go.
bool WorkloadAccounts::MakeRoom() {
  if (accounts_.size() < kMaxWorkloads) return true;
  const auto oldest = std::ranges::min_element(
      accounts_, {}, [](const auto& entry) { return entry.second.used_ns; });
  if (oldest->second.used_ns >= published_ns_) return false;
  accounts_.erase(oldest);
  return true;
}

std::vector<WorkloadFigures> WorkloadAccounts::Publish(uint64_t now_ns) {
  published_ns_ = now_ns;
  std::erase_if(accounts_,
                [&](const auto& entry) { return entry.second.used_ns + kLingerNs < now_ns; });
  std::vector<WorkloadFigures> all;
  all.reserve(accounts_.size());
  for (auto& [workload, account] : accounts_) {
    all.push_back({.workload = workload,
                   .all_kernels = account.all_kernels,
                   .in_flight = std::exchange(account.in_flight, 0),
                   .oldest_age_ns = std::exchange(account.oldest_age_ns, 0)});
    if (account.ranking) all.back().top_kernels = account.ranking->Publish(now_ns);
  }
  return all;
}

}  // namespace rocprofd::daemon
