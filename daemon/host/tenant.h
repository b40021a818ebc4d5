// The unit of visibility and of quotas. It is a plain value, for any thread.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>
#include <utility>

namespace rocprofd::daemon {

// Whose a process or a session is.
struct Tenant {
  static constexpr std::string_view kPodPrefix = "pod/";
  // Stands for the container of a process that had ended before it could be identified.
  static constexpr std::string_view kUnknownContainer = "?";

  uid_t uid = 0;
  // Names its pod, or else its container. It is empty for a process beside the daemon.
  std::string container;
  // The pod's namespace chooses a quota, and is no part of the identity.
  std::string pod_namespace;

  // Root in a container is no administrator.
  bool is_administrator() const { return uid == 0 && container.empty(); }
  bool is_pod() const { return container.starts_with(kPodPrefix); }

  // A user on the host also sees into their own containers, but not the other way round.
  bool Sees(const Tenant& other) const {
    return is_administrator() ||
           (uid == other.uid && (container.empty() || container == other.container));
  }

  // Anyone can make containers, so all of a user's share their limits. Pods, and root's containers,
  // are each somebody else's.
  std::pair<uid_t, std::string_view> payer() const {
    if (is_pod() || uid == 0) return {0, container};
    return {uid, {}};
  }
  bool SharesLimitsWith(const Tenant& other) const { return payer() == other.payer(); }
  // Returns payer() as a key for maps and queues.
  std::string account() const { return std::to_string(payer().first).append(payer().second); }

  // "user 1000", or the pod or container that pays.
  std::string DescribeAccount() const {
    return payer().second.empty() ? "user " + std::to_string(uid) : container;
  }

  bool operator==(const Tenant& other) const {
    return uid == other.uid && container == other.container;
  }
};

}  // namespace rocprofd::daemon
