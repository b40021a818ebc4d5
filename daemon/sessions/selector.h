#pragma once

#include <span>
#include <vector>

#include "daemon/producers/producers.h"
#include "daemon/sessions/config.h"
#include "daemon/sessions/regex.h"

namespace rocprofd::daemon {

// Decides whose records a session gets. It never matches a process that its caller may not see.
class Selector {
 public:
  // Fails if a named GPU or process is absent, or if `needs_agent` and a named process has none.
  // A pid that no agent has may name one of the `ended`. ABORTED means that it is worth trying
  // again in a moment, since the daemon has only just started.
  static absl::StatusOr<Selector> Resolve(const v1::Selector& selector,
                                          const ProcessIdentity& caller, const v1::Node& node,
                                          const Producers& producers, bool needs_agent = true,
                                          std::span<const ProcessIdentity* const> ended = {});

  // `tag` is empty for a process without an agent.
  bool Matches(const ProcessIdentity& process, const v1::Process& described,
               std::string_view tag) const;

  // For one that does not match: whether that may be only because its command line is unknown, as
  // that of an exiting process is.
  bool CannotJudge(const ProcessIdentity& process) const {
    return name_ && process.command.empty() && MightMatch(process.tenant);
  }

  // For a process that started during the session, and of which only the owner is known.
  bool MightMatch(const Tenant& owner) const { return processes_.empty() && tenant_.Sees(owner); }
  // The same for processes that may also be of anyone who shares that owner's limits.
  bool MightMatchAccountOf(const Tenant& owner) const {
    return MightMatch(owner) || (processes_.empty() && tenant_.SharesLimitsWith(owner));
  }

  bool KeepsGpu(uint32_t gpu_id) const;
  const std::vector<uint32_t>& gpu_ids() const { return gpu_ids_; }

  bool names_processes() const { return !processes_.empty(); }
  // False if it names no processes.
  bool NamedProcessesHaveEnded() const;

 private:
  bool MatchesPod(const Placement& placement) const;
  bool DescendsFromTagged(const ProcessIdentity& process) const;

  Tenant tenant_;
  ProcessId caller_;
  std::vector<ProcessId> processes_;
  std::vector<uint32_t> gpu_ids_;
  Regex name_;
  std::string tag_;
  std::string job_;
  std::string pod_;
};

}  // namespace rocprofd::daemon
