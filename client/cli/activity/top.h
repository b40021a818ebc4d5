// `rocprofctl top`, which shows GPUs, processes and kernels as they run.
#pragma once

#include <cstdint>

#include "base/units.h"
#include "client/cli/command.h"
#include "client/cli/sessions/session_options.h"

namespace rocprofd::cli {

struct TopOptions {
  SessionOptions who;
  uint64_t interval_ns = kSecond;
  uint64_t frames = 0;  // 0 for no end.
  bool no_trace = false;
};

Outcome Top(const Globals& globals, const TopOptions& options);

}  // namespace rocprofd::cli
