// What `rocprofctl doctor` shows.
#pragma once

#include "daemon/api/requests.h"

namespace rocprofd::daemon {

// It blocks, on any thread but the event loop's.
v1::Diagnosis Diagnose(const Caller& caller, const Core& core);

}  // namespace rocprofd::daemon
