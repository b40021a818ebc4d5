// The gRPC service. Each connection's server owns one, which runs on gRPC's threads.
#pragma once

#include <grpcpp/impl/service_type.h>

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "daemon/api/requests.h"

namespace rocprofd::daemon {

// Says who makes a request on one connection, given the names in its certificate, if it has one. It
// fills in what it knows of `caller` even if it refuses them.
using Authenticate = std::function<absl::Status(std::vector<std::string> names, Caller& caller)>;

// rocprofd.v1.Profiler. Every request is authenticated, checked against the caller's role, and
// audited, in one place.
std::unique_ptr<grpc::Service> MakeProfilerService(Core core, Authenticate authenticate);

}  // namespace rocprofd::daemon
