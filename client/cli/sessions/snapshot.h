// The `snapshot` command.
#pragma once

#include <string>

#include "client/cli/command.h"
#include "client/cli/sessions/destination.h"
#include "client/cli/sessions/session_options.h"

namespace rocprofd::cli {

struct SnapshotOptions {
  SessionOptions session;
  std::string last = "60s";
  OutputOptions output;
};

Outcome TakeSnapshot(const Globals& globals, const SnapshotOptions& options);

}  // namespace rocprofd::cli
