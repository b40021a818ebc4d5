// The `snapshot` command.
#pragma once

#include <optional>
#include <string>

#include "client/cli/command.h"
#include "client/cli/sessions/destination.h"
#include "client/cli/sessions/session_options.h"

namespace rocprofd::cli {

struct SnapshotOptions {
  SessionOptions session;
  std::string last = "60s";
  std::optional<std::string> at;
  OutputOptions output;
};

Outcome TakeSnapshot(const Globals& globals, const SnapshotOptions& options);

}  // namespace rocprofd::cli
