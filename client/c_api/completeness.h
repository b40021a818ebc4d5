// Turns a session's account into the C API's struct. The struct's texts belong to the calling
// thread.
#pragma once

#include "base/status.h"
#include "rocprofd/rocprofd.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::c_api {

// Fills in as much of the caller's struct as its size allows, and zeroes what a newer one adds.
absl::Status WriteCompleteness(const v1::Session& session, rocprofd_completeness_t* theirs);

}  // namespace rocprofd::c_api
