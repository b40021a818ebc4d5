// Checks a thread trace's parameters. Errors are INVALID_ARGUMENT and give the valid range.
#pragma once

#include "base/status.h"
#include "rocprofd/abi/gpu_lease.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::daemon {

// Does what needs no GPU: adds the record kinds, and fills in the defaults that all GPUs share.
absl::Status NormalizeThreadTrace(v1::SessionConfig& config_untrusted);

// What an agent is to do on one GPU, but for the deadline. `trace` is normalized.
absl::StatusOr<abi::LeaseOffer> MakeOffer(const v1::Trace& trace, const v1::Gpu& gpu,
                                          abi::PacketSource source);

}  // namespace rocprofd::daemon
