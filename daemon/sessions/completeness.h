// Turns a session's counts into its statement of what is missing.
#pragma once

#include <string>

#include "rocprofd/v1/state.pb.h"

namespace rocprofd::daemon {

// A session lists at most this many problems, and then says how many are left.
inline constexpr size_t kMaxProblems = 32;

// "Process 1234 (train)", with which a sentence about it begins.
std::string Who(const v1::Process& process);

// Whether the session was stopped before the end that was asked for.
bool WasCutShort(const v1::Session& session);

// From the accounts of its processes, its buffers, its stop reason and its other problems, sets the
// totals, the problems, the deaths and the verdict.
void SumUp(v1::StoredSession& state);

// Explains why a session delivered nothing.
std::string WhyEmpty(const v1::Session& session, const std::string& no_gpu_reason,
                     uint64_t filtered_out, bool has_paused);

}  // namespace rocprofd::daemon
