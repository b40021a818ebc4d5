// The identity of a client. Each request has a copy.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "daemon/config/options.h"
#include "daemon/host/identity.h"

namespace rocprofd::daemon {

// Who makes a request. A remote caller is like a process of their user on the host, without a pid.
struct Caller {
  ProcessIdentity process;
  uint64_t connection = 0;
  // A monitor's tenant is the administrator, so that it sees every process.
  Role role = Role::kUser;
  // A caller on the Unix socket has neither an address nor a certificate.
  std::string address;
  std::string certificate_name;
};

// Fills in who `caller` is from the names in their verified certificate. It fails with
// PERMISSION_DENIED unless the configuration gives those names exactly one meaning.
absl::Status IdentifyByCertificate(const std::vector<std::string>& names, const TlsOptions& tls,
                                   Caller& caller);

}  // namespace rocprofd::daemon
