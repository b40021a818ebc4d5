#pragma once

#include "daemon/sessions/sessions.h"

namespace rocprofd::daemon {

// What `rocprofctl doctor` shows. It blocks, on any thread but the loop's.
v1::Diagnosis Diagnose(const Caller& caller, const Options& options, EventLoop& loop,
                       const Producers& producers, Sessions& sessions);

}  // namespace rocprofd::daemon
