// Declares the flags that describe a session, which several commands share.
#pragma once

#include "client/cli/command.h"
#include "client/cli/sessions/destination.h"
#include "client/cli/sessions/session_options.h"

namespace CLI {  // NOLINT(readability-identifier-naming)
class Option;
}

namespace rocprofd::cli {

// The flags that say where a recording goes.
std::vector<CLI::Option*> AddOutputFlags(CLI::App& command, OutputOptions& options);

// The flags that say whose records a session gets.
void AddWhoFlags(CLI::App& command, SessionOptions& options);

// The flags that say what it records, when, and into which buffers. They are rocprofv3's where it
// has them.
void AddWhatFlags(CLI::App& command, SessionOptions& options);
// Who and what, as far as they apply to the past.
void AddSnapshotFlags(CLI::App& command, SessionOptions& options);

}  // namespace rocprofd::cli
