// Converts the C API's options into the daemon's messages. The daemon checks their values.
#pragma once

#include "base/status.h"
#include "rocprofd/rocprofd.h"
#include "rocprofd/v1/profiler.pb.h"

namespace rocprofd::c_api {

// The request has no buffers yet. Session::Start() adds them.
absl::StatusOr<v1::StartSessionRequest> ToRequest(const rocprofd_session_options_t& options);

absl::StatusOr<v1::BufferConfig> ToConfig(const rocprofd_buffer_options_t& options);

// Adds hardware counters to `config`, which a failure leaves unchanged.
absl::Status AddCounting(const rocprofd_counter_options_t& options, v1::SessionConfig& config);

// The daemon records dispatches along with `kind`, and needs a buffer for them even if the caller
// wants none. If no buffer takes them, this adds them to the buffer of `kind`. Call it once
// `config` has all its buffers.
void KeepDispatchesBeside(v1::Kind kind, v1::SessionConfig& config);

}  // namespace rocprofd::c_api
