// Whom the metrics' series are about, and their counters. The dispatch counters own those, in the
// metrics' queue of the workers.
#pragma once

#include <sys/types.h>

#include <compare>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "daemon/api/metrics/kernel_ranking.h"
#include "daemon/host/identity.h"

namespace rocprofd::daemon {

// What one series is about: a pod's container, or a user's job, or else a user, on one GPU. Nobody
// but the node's administrator can make up any part of it.
struct Workload {
  static Workload Of(const ProcessIdentity& process, uint32_t gpu_id);
  // Stands for all that there is no room for.
  static Workload Overflow(uint32_t gpu_id) { return {.gpu_id = gpu_id, .job = "other"}; }

  uint32_t gpu_id = 0;       // The driver's.
  std::optional<uid_t> uid;  // It is absent in a pod, where it means nothing to the node.
  std::string job;
  std::string pod_uid;
  std::string pod_namespace;
  std::string pod;
  std::string container;

  auto operator<=>(const Workload&) const = default;
};

inline constexpr size_t kMaxWorkloads = 512;

struct WorkloadFigures {
  Workload workload;
  KernelCounters all_kernels;
  std::map<std::string, KernelCounters> top_kernels;  // It is empty unless kernels are named.
  uint64_t in_flight = 0;
  uint64_t oldest_age_ns = 0;
};

// The workloads' counters, which outlive their processes.
class WorkloadAccounts {
 public:
  // A workload stays this long after its last process, so that every scraper gets its last values,
  // and a job's next step goes on from them.
  static constexpr uint64_t kLingerNs = 300 * kSecond;

  struct Account {
    KernelCounters all_kernels;
    std::optional<KernelRanking> ranking;
    // `in_flight` and `oldest_age_ns` start again after each Publish().
    uint64_t in_flight = 0;
    uint64_t oldest_age_ns = 0;
    uint64_t used_ns = 0;
  };

  // Without `top_kernels`, no kernel is named.
  explicit WorkloadAccounts(std::optional<size_t> top_kernels) : top_kernels_(top_kernels) {}

  // Keeps the account for another kLingerNs. The result is good until the next call.
  Account& Use(const Workload& workload, uint64_t now_ns);

  // Each workload that still has a process must have been used at `now_ns`.
  std::vector<WorkloadFigures> Publish(uint64_t now_ns);

 private:
  bool MakeRoom();

  const std::optional<size_t> top_kernels_;
  std::map<Workload, Account> accounts_;
  uint64_t published_ns_ = 0;
};

}  // namespace rocprofd::daemon
