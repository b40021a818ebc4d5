// Declares the flags that describe a session, which several commands share.
#pragma once

#include "client/cli/command.h"
#include "client/cli/sessions/session_options.h"

namespace rocprofd::cli {

// The flags that say whose records a session gets.
void AddWhoFlags(CLI::App& command, SessionOptions& options);

// The flags that say what it records, when, and into which buffers. They are rocprofv3's where it
// has them.
void AddWhatFlags(CLI::App& command, SessionOptions& options);
// Both, as far as they apply to the past.
void AddSnapshotFlags(CLI::App& command, SessionOptions& options);

}  // namespace rocprofd::cli
