#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <stop_token>
#include <string>

#include "base/status.h"
#include "base/units.h"
#include "rocprofd/v1/profiler.pb.h"

namespace rocprofd::client {

// A connection to one daemon, usable from several threads. It is the client's only contact with
// gRPC. A daemon that has gone, or does not answer, gives UNAVAILABLE.
class Connection {
 public:
  // `host` is "unix:SOCKET", or empty for the daemon of ROCPROFD_RUNTIME_DIR. Fails unless the
  // daemon answers within `patience_ns`.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const std::string& host,
                                                          uint64_t patience_ns = 20 * kSecond);
  ~Connection();

  // As it was when the connection was opened.
  const v1::Node& node() const;

  absl::StatusOr<v1::Diagnosis> Diagnose();
  absl::StatusOr<v1::ListProcessesResponse> ListProcesses();
  absl::StatusOr<v1::Session> StartSession(const v1::StartSessionRequest& request);
  absl::StatusOr<v1::Session> StopSession(const std::string& id);
  absl::StatusOr<v1::Session> GetSession(const std::string& id);
  // Waits for as long as the session runs.
  absl::StatusOr<v1::Session> AwaitSession(const std::string& id);
  absl::StatusOr<v1::ListSessionsResponse> ListSessions();
  absl::Status DeleteSession(const std::string& id);
  absl::StatusOr<v1::FlushSessionResponse> FlushSession(const v1::FlushSessionRequest& request);
  absl::StatusOr<v1::Session> DestroyBuffer(const std::string& id, uint32_t buffer);

  // Passes each response to `take`, until that fails or `stop` is requested.
  absl::Status FetchBlocks(const v1::FetchRequest& request,
                           absl::FunctionRef<absl::Status(const v1::FetchBlocksResponse&)> take,
                           const std::stop_token& stop = {});

 private:
  struct Impl;
  explicit Connection(std::unique_ptr<Impl> impl);

  const std::unique_ptr<Impl> impl_;
};

// The directory of the daemon's sockets, which is where agents must be told to look.
absl::StatusOr<std::string> RuntimeDirectoryOf(const std::string& host);

}  // namespace rocprofd::client
