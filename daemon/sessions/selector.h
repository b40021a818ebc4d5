// Decides whose records a session or a query gets. It never matches a process that its caller may
// not see. It does not change once it is made, so any thread may use it.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "daemon/host/placement_query.h"
#include "daemon/process/process.h"
#include "daemon/sessions/regex.h"

namespace rocprofd::daemon {

class Selector {
 public:
  // Which processes a pid may name.
  struct Eligible {
    bool only_with_agent = true;
    bool also_ended = false;
  };

  // Fails if a named GPU or process is absent, or not eligible. ABORTED means that it is worth
  // trying again in a moment, since the daemon has only just started. It is not for the loop's
  // thread.
  static absl::StatusOr<Selector> Resolve(const v1::Selector& selector,
                                          const ProcessIdentity& caller, const v1::Node& node,
                                          std::span<const ProcessInfo> processes,
                                          Eligible eligible);

  // A process matches if MatchesAllButName() and MatchesName() are both true. Only MatchesName()
  // may run a regular expression.
  bool MatchesAllButName(const ProcessModel& model) const {
    return MatchesAllButName(*model.identity, model.description, model.tag);
  }
  bool MatchesName(const ProcessIdentity& process) const;
  bool Matches(const ProcessInfo& process) const {
    return MatchesAllButName(*process.identity, process.description, process.tag) &&
           MatchesName(*process.identity);
  }
  bool has_name() const { return name_ != nullptr; }

  // Whether a process might match that started during the session, and of which only the owner is
  // known.
  bool MightMatch(const Tenant& owner) const {
    const bool may_be_ours =
        owner.container == Tenant::kUnknownContainer && owner.uid == tenant_.uid;
    return processes_.empty() && (may_be_ours || tenant_.Sees(owner));
  }
  // Whether such a process might match if it may belong to anyone who shares that owner's limits.
  bool MightMatchAccountOf(const Tenant& owner) const {
    return MightMatch(owner) || (processes_.empty() && tenant_.SharesLimitsWith(owner));
  }
  bool KeepsGpu(uint32_t gpu_id) const;
  const std::vector<uint32_t>& gpu_ids() const { return gpu_ids_; }
  // The processes that the selector names by pid.
  const std::vector<ProcessId>& processes() const { return processes_; }

 private:
  bool MatchesAllButName(const ProcessIdentity& process, const v1::Process& described,
                         std::string_view tag) const;
  bool IsOfCallersCommand(const ProcessIdentity& process) const;

  Tenant tenant_;
  ProcessId caller_;
  std::vector<ProcessId> processes_;
  std::vector<uint32_t> gpu_ids_;
  Regex name_;
  std::string tag_;
  PlacementQuery placement_;
};

}  // namespace rocprofd::daemon
