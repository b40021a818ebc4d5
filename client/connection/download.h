// Requests that take long, and outlast a broken connection.
#pragma once

#include <absl/functional/function_ref.h>

#include <stop_token>
#include <string>

#include "client/connection/cluster.h"

namespace rocprofd::client {

// The function is told why a connection broke, before another is tried.
using OnBreak = absl::FunctionRef<void(const absl::Status&)>;

// Works like Host::Call(), but tries again for half a minute where the link is broken or the daemon
// is being restarted.
absl::Status Retry(Host& host, uint64_t timeout_ns,
                   absl::FunctionRef<absl::Status(Connection&)> call, OnBreak on_break);

// Works like Connection::FetchBlocks(), but resumes where the connection broke or fell silent,
// until half a minute of trying has brought nothing.
absl::Status Download(Host& host, v1::FetchRequest request,
                      absl::FunctionRef<absl::Status(const v1::FetchBlocksResponse&)> take,
                      OnBreak on_break);

// Works like Connection::AwaitSession(), but reconnects as Download() does, and notices a daemon
// that has frozen. Once `stop` is requested, it stops the session whenever it reconnects, and tries
// for only a few seconds more.
absl::StatusOr<v1::Session> AwaitEnd(Host& host, const std::string& id, const std::stop_token& stop,
                                     OnBreak on_break);

}  // namespace rocprofd::client
