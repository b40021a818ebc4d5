// The daemon's certificates and key.
#pragma once

#include "base/status.h"
#include "daemon/config/flags.h"

namespace rocprofd::daemon {

// Reads the files into `options`. They are checked here, since gRPC would fail only in a handshake,
// and would not say which is at fault.
absl::Status ReadTlsFiles(const TlsFiles& files, TlsOptions& options);

// Fails if clients would refuse the dates of the certificate. That deserves only a warning, since
// the daemon can still do its local work.
absl::Status CheckCertificateDates(const TlsOptions& options);

// Returns when a certificate in PEM format expires, in Unix time, or 0 if it cannot be read.
uint64_t CertificateExpiryNs(const std::string& pem);

}  // namespace rocprofd::daemon
