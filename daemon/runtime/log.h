// The daemon's log, for any thread.
#pragma once

#include <string_view>

namespace rocprofd::daemon {

// Each call writes one line to standard error. Messages may quote tenants' text: control characters
// are spelt out.
void LogInfo(std::string_view message);
void LogWarning(std::string_view message);
void LogError(std::string_view message);

// Whether systemd has connected standard error to the journal.
bool LogsToJournal();

}  // namespace rocprofd::daemon
