// Who a caller or a producer is, by the kernel's word alone.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/status.h"

namespace rocprofd::daemon {

struct Tenant {
  uid_t uid = 0;
  // Empty in the daemon's own PID namespace.
  std::string container;

  // Root in a container is not.
  bool is_administrator() const { return uid == 0 && container.empty(); }

  // A user on the host also sees into their own containers, but not the other way round.
  bool Sees(const Tenant& other) const {
    return is_administrator() ||
           (uid == other.uid && (container.empty() || container == other.container));
  }

  // Anyone can make containers, so a user's all share their limits. Root's are each somebody
  // else's.
  bool SharesLimitsWith(const Tenant& other) const {
    return uid == other.uid && (uid != 0 || container == other.container);
  }

  bool operator==(const Tenant&) const = default;
};

// A process, and not a later one with its pid.
struct ProcessId {
  pid_t pid = 0;
  uint64_t start_ticks = 0;

  bool IsAlive() const;
  bool IsAncestorOf(pid_t descendant) const;

  auto operator<=>(const ProcessId&) const = default;
};

struct ProcessIdentity {
  ProcessId id;
  Tenant tenant;
  std::vector<pid_t> namespace_pids;  // From ours inwards.
  std::string name;                   // These two are valid UTF-8.
  std::vector<std::string> command;

  // Its pid as `viewer` knows it, or 0.
  pid_t PidSeenBy(const ProcessIdentity& viewer) const;
};

absl::StatusOr<ProcessIdentity> Identify(pid_t pid);
// `peer` is from SO_PEERCRED.
absl::StatusOr<ProcessIdentity> IdentifyPeer(const ucred& peer);

// Tells an exec from a reconnection by the agent's `instance`; 0 for a process without an agent.
uint64_t ProcessKey(const ProcessId& id, uint64_t instance);

const std::string& BootId();

}  // namespace rocprofd::daemon
