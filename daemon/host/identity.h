// Who a caller or a producer is, by the kernel's word alone.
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

// A process, and not a later one with its pid.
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
  std::string pid_namespace;          // Empty if it is ours.
  std::vector<pid_t> namespace_pids;  // From ours inwards.
  std::string name;                   // These two are valid UTF-8.
  std::vector<std::string> command;
  uint64_t stack_address = 0;

  // Only IdentifyGpuProcess() fills these two in: the process and its ancestors, and the tags in
  // the environments of the nearest, each with the start time of the process that has it.
  std::vector<ProcessId> lineage;
  std::vector<std::pair<std::string, uint64_t>> inherited_tags;

  ProgramId program() const { return {id, stack_address}; }
  // Its pid as `viewer` knows it, or 0.
  pid_t PidSeenBy(const ProcessIdentity& viewer) const;
};

// Where pods' names are looked up. Set it once, before any thread identifies a process.
void SetKubeletLogDirectory(std::string directory);

absl::StatusOr<ProcessIdentity> Identify(pid_t pid);
// With its lineage, by which a session of `rocprofctl run` knows the processes of its command.
absl::StatusOr<ProcessIdentity> IdentifyGpuProcess(pid_t pid);

// Tells an exec from a reconnection by the agent's `instance`; 0 for a process without an agent.
uint64_t ProcessKey(const ProcessId& id, uint64_t instance);

}  // namespace rocprofd::daemon
