// The audit log: who asked for what, and what came of it.
#pragma once

#include <string_view>

#include "base/status.h"
#include "daemon/host/caller.h"

namespace rocprofd::daemon {

struct AuditEvent {
  std::string_view action;
  std::string_view session;
  std::string_view detail;
  absl::Status result;
};

// Logs one line of key=value pairs, whatever the texts hold. For any thread.
void Audit(const Caller& caller, const AuditEvent& event);

}  // namespace rocprofd::daemon
