#pragma once

#include "base/status.h"
#include "daemon/config/flags.h"

namespace rocprofd::daemon {

// Reads the files into `options`. They are checked here, since gRPC would fail only in a handshake,
// and would not say which is at fault.
absl::Status ReadTlsFiles(const TlsFiles& files, TlsOptions& options);

}  // namespace rocprofd::daemon
