// From the C API's options to the daemon's. The daemon checks their values.
#pragma once

#include "base/status.h"
#include "rocprofd/rocprofd.h"
#include "rocprofd/v1/profiler.pb.h"

namespace rocprofd::c_api {

// Without its buffers.
absl::StatusOr<v1::StartSessionRequest> ToRequest(const rocprofd_session_options_t& options);

absl::StatusOr<v1::BufferConfig> ToConfig(const rocprofd_buffer_options_t& options);

// Dispatches come with `kind`, and need a buffer even if nobody wants them. Call it once `config`
// has all its buffers.
void KeepDispatchesBeside(v1::Kind kind, v1::SessionConfig& config);

}  // namespace rocprofd::c_api
