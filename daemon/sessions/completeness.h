// Turns a session's counts into its statement of what is missing.
#pragma once

#include <string>

#include "rocprofd/v1/session.pb.h"

namespace rocprofd::daemon {

// From the accounts of its processes, its buffers and its stop reason, sets the totals, the
// problems, the deaths and the verdict.
void SumUp(v1::Session& session);

// For a session that delivered nothing.
std::string WhyEmpty(const v1::Session& session, const std::string& no_gpu_reason,
                     uint64_t filtered_out);

}  // namespace rocprofd::daemon
