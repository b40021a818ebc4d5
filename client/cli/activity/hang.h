// `rocprofctl hang`, which says whether a job is stuck, and where.
#pragma once

#include <cstdint>

#include "base/units.h"
#include "client/cli/command.h"
#include "client/cli/sessions/session_options.h"

namespace rocprofd::cli {

struct HangOptions {
  SessionOptions who;
  uint64_t threshold_ns = 30 * kSecond;
  uint64_t timeout_ns = 5 * kSecond;
  bool stacks = false;
};

Outcome Hang(const Globals& globals, const HangOptions& options);

}  // namespace rocprofd::cli
