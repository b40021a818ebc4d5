// Finds out who a client or an agent is from the kernel alone, and never from what it says itself.
#pragma once

#include <sys/socket.h>
#include <sys/types.h>

#include <cstdint>
#include <string>
#include <vector>

#include "base/status.h"
#include "daemon/host/boot_id.h"
#include "daemon/host/placement.h"
#include "daemon/host/tenant.h"

namespace rocprofd::daemon {

// Names one process. The start time tells it from a later process with the same pid.
struct ProcessId {
  pid_t pid = 0;
  uint64_t start_ticks = 0;

  bool IsAlive() const;

  auto operator<=>(const ProcessId&) const = default;
};

// One of the programs that a process runs in turn. The kernel places the stack anew at each exec.
struct ProgramId {
  ProcessId process;
  uint64_t stack_address = 0;

  auto operator<=>(const ProgramId&) const = default;
};

struct ProcessIdentity {
  ProcessId id;
  Tenant tenant;
  Placement placement;
  std::string pid_namespace;          // It is empty for the daemon's own namespace.
  std::vector<pid_t> namespace_pids;  // The pid in the daemon's namespace comes first.
  std::string name;                   // The name and the command are valid UTF-8.
  std::vector<std::string> command;
  uint64_t stack_address = 0;

  // Only IdentifyGpuProcess() fills in the lineage, which is the process and its ancestors, and the
  // tags in the environments of the nearest of those. Each tag comes with the start time of the
  // process that has it.
  std::vector<ProcessId> lineage;
  std::vector<std::pair<std::string, uint64_t>> inherited_tags;

  ProgramId program() const { return {id, stack_address}; }
  // Returns the process's pid in the namespace of `viewer`, or 0 if it has none there.
  pid_t PidSeenBy(const ProcessIdentity& viewer) const;
};

// Where pods' names are looked up. Set it once, before any thread identifies a process.
void SetKubeletLogDirectory(std::string directory);

absl::StatusOr<ProcessIdentity> Identify(pid_t pid);
// Identifies the process with its lineage, by which a session of `rocprofctl run` knows the
// processes of its command.
absl::StatusOr<ProcessIdentity> IdentifyGpuProcess(pid_t pid);

// The agent's `instance` gives a process a new key after an exec, but not after a reconnection.
uint64_t ProcessKey(const ProcessId& id, uint64_t instance);

}  // namespace rocprofd::daemon
