#pragma once

#include <sys/types.h>

#include <string>

namespace rocprofd::daemon {

// Whose a process or a session is.
struct Tenant {
  static constexpr std::string_view kPodPrefix = "pod/";

  uid_t uid = 0;
  // Names its pod, or else its container. Empty beside the daemon.
  std::string container;
  // Its pod's. It chooses a quota, and is no part of the identity.
  std::string pod_namespace;

  // Root in a container is not.
  bool is_administrator() const { return uid == 0 && container.empty(); }
  bool is_pod() const { return container.starts_with(kPodPrefix); }

  // A user on the host also sees into their own containers, but not the other way round.
  bool Sees(const Tenant& other) const {
    return is_administrator() ||
           (uid == other.uid && (container.empty() || container == other.container));
  }

  // Equal for tenants that share their limits. Anyone can make containers, so a user's all do.
  // Pods, and root's containers, are each somebody else's.
  std::string account() const {
    return is_pod() ? container : std::to_string(uid) + (uid == 0 ? container : "");
  }
  bool SharesLimitsWith(const Tenant& other) const {
    if (is_pod() || other.is_pod()) return container == other.container;
    return uid == other.uid && (uid != 0 || container == other.container);
  }

  bool operator==(const Tenant& other) const {
    return uid == other.uid && container == other.container;
  }
};

}  // namespace rocprofd::daemon
