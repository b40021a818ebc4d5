// The commands that start a program with the agent, or say how to.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "client/cli/command.h"
#include "client/cli/sessions/destination.h"
#include "client/cli/sessions/session_options.h"

namespace rocprofd::cli {

struct LaunchOptions {
  std::vector<std::string> command;
  std::optional<uint64_t> ring_wait_ns;
  // Only `env` reads the container engine.
  std::string container;
  // Only `run` reads the session and the output.
  SessionOptions session;
  OutputOptions output;
  // Only `supervise` reads the tag.
  std::string tag;
};

Outcome Env(const Globals& globals, const LaunchOptions& options);
// Returns only if the command cannot be started.
Outcome Exec(const Globals& globals, const LaunchOptions& options);
Outcome Run(const Globals& globals, const LaunchOptions& options);

}  // namespace rocprofd::cli
