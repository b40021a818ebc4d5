// The `session` commands.
#pragma once

#include <optional>
#include <string>

#include "client/cli/command.h"
#include "client/cli/sessions/destination.h"
#include "client/cli/sessions/session_options.h"

namespace rocprofd::cli {

struct StartOptions {
  SessionOptions session;
  std::string request_id;
  bool wait = false;
  OutputOptions output;
};

// The options of all the commands that name a session. Each reads the fields that it has flags for.
struct SessionTarget {
  std::string id;
  std::string job;
  std::optional<uint32_t> buffer;
  std::string output;
  bool follow = false;
  bool resume = false;
};

Outcome StartSession(const Globals& globals, const StartOptions& options);
Outcome ListSessions(const Globals& globals, const std::string& job);
Outcome StopSession(const Globals& globals, const SessionTarget& target);
Outcome ShowSession(const Globals& globals, const SessionTarget& target);
Outcome FlushSession(const Globals& globals, const SessionTarget& target);
Outcome FetchSession(const Globals& globals, const SessionTarget& target);
Outcome DestroyBuffer(const Globals& globals, const SessionTarget& target);
Outcome DeleteSession(const Globals& globals, const SessionTarget& target);

}  // namespace rocprofd::cli
