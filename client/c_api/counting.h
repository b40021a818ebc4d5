// A session's hardware counters, from the C API's options to the daemon's config.
#pragma once

#include "base/status.h"
#include "rocprofd/rocprofd.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::c_api {

// Changes `config` only if it succeeds.
absl::Status AddCounting(const rocprofd_counter_options_t& options, v1::SessionConfig& config);

}  // namespace rocprofd::c_api
