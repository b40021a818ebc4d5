// Takes a request to start a session from its config to a running session. main() owns it. It
// blocks, on any thread but the event loop's, since it compiles expressions and reads /proc and
// sysfs; the loop is only asked for what it knows, and for the last step.
#pragma once

#include <string>
#include <vector>

#include "daemon/host/caller.h"
#include "daemon/sessions/sessions.h"

namespace rocprofd::daemon {

class SessionStarter {
 public:
  SessionStarter(Services& services, Processes& processes, Sessions& sessions,
                 std::vector<SourceProvider*> providers)
      : services_(services),
        processes_(processes),
        sessions_(sessions),
        providers_(std::move(providers)) {}

  const std::vector<SourceProvider*>& providers() const { return providers_; }

  // Returns the session's id. `cause` explains a session that the daemon starts by itself.
  absl::StatusOr<std::string> Start(const Caller& caller, v1::SessionConfig config_untrusted,
                                    const std::string& request_id, const std::string& cause = "");

 private:
  absl::Status Normalize(v1::SessionConfig& config_untrusted, SessionPlan& plan) const;
  absl::StatusOr<std::string> TryStart(const Caller& caller, const std::string& cause,
                                       SessionPlan plan);
  absl::Status PlanSources(const Caller& caller, std::vector<ProcessInfo> processes,
                           uint64_t disk_room_bytes, const std::string& cause, SessionPlan& plan);

  Services& services_;
  Processes& processes_;
  Sessions& sessions_;
  const std::vector<SourceProvider*> providers_;
};

}  // namespace rocprofd::daemon
