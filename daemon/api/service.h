// The gRPC service. Each connection's server owns one, which runs on gRPC's threads.
#pragma once

#include <grpcpp/impl/service_type.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "daemon/api/requests.h"

namespace rocprofd::daemon {

// It is empty on a Unix socket.
struct PeerCertificate {
  std::vector<std::string> names;
  uint64_t expiry_unix_ns = 0;
};

// Says who makes a request on one connection. It fills in what it knows of `caller` even if it
// refuses them.
using Authenticate = std::function<absl::Status(PeerCertificate certificate, Caller& caller)>;

// rocprofd.v1.Profiler. Every request is authenticated, checked against the caller's role, and
// audited, in one place.
std::unique_ptr<grpc::Service> MakeProfilerService(Core core, Authenticate authenticate);

}  // namespace rocprofd::daemon
