// Declares the flags that describe a session, which several commands share.
#pragma once

#include "client/cli/command.h"
#include "client/cli/sessions/destination.h"
#include "client/cli/sessions/session_options.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class Option;
}

namespace rocprofd::cli {

// Adds the flags that say where a recording goes, and returns them.
std::vector<CLI::Option*> AddOutputFlags(CLI::App& command, OutputOptions& options);

// Adds the flags that say whose records a session gets.
void AddWhoFlags(CLI::App& command, SessionOptions& options);

// Adds the flags that say what a session records, when, and into which buffers. They have
// rocprofv3's names where it has such flags.
void AddWhatFlags(CLI::App& command, SessionOptions& options);
// Adds the flags of both sorts that can apply to the past.
void AddSnapshotFlags(CLI::App& command, SessionOptions& options);

}  // namespace rocprofd::cli
