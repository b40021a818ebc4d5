// A connection to one daemon, usable from several threads. It is the client's only contact with
// gRPC. A daemon that has gone, or does not answer, gives UNAVAILABLE. Copies share one channel.
#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "base/status.h"
#include "base/unique_fd.h"
#include "base/units.h"
#include "client/connection/ssh.h"
#include "client/connection/target.h"
#include "rocprofd/v1/profiler.pb.h"

namespace rocprofd::client {

class Connection {
 public:
  static constexpr uint64_t kOpenTimeoutNs = 20 * kSecond;

  // `host` is as ParseTarget() takes it. Fails unless the daemon answers within `timeout_ns`.
  static absl::StatusOr<std::unique_ptr<Connection>> Open(const std::string& host,
                                                          uint64_t timeout_ns = kOpenTimeoutNs,
                                                          const ConnectOptions& options = {});

  // Returns a copy whose requests all fail at this time of CLOCK_BOOTTIME.
  Connection Until(uint64_t deadline_ns) const;
  bool SharesChannelWith(const Connection& other) const { return impl_ == other.impl_; }

  // Returns the node as it was when the connection was opened.
  const v1::Node& node() const;
  // For ssh, the target has the socket that the relay found.
  const Target& target() const;
  // See SshTunnel::login_ns.
  uint64_t login_ns() const;

  absl::StatusOr<v1::ClockPair> ReadClock();
  absl::StatusOr<v1::Diagnosis> Diagnose();
  absl::StatusOr<v1::ListProcessesResponse> ListProcesses();
  absl::StatusOr<v1::ListCountersResponse> ListCounters(const v1::ListCountersRequest& request);
  absl::StatusOr<v1::Activity> GetActivity(const v1::GetActivityRequest& request);
  absl::StatusOr<v1::ListJobsResponse> ListJobs(const v1::ListJobsRequest& request);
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
  explicit Connection(std::shared_ptr<Impl> impl) : impl_(std::move(impl)) {}

  // Returns the deadline of Until(), or else the usual one for a request that does not wait.
  uint64_t Deadline() const;

  std::shared_ptr<Impl> impl_;
  std::optional<uint64_t> deadline_ns_;
};

// gRPC would print each failed handshake, which our own errors explain better.
void SilenceGrpcLog();

// Returns a non-blocking stream to the daemon's socket on this machine.
absl::StatusOr<UniqueFd> ConnectToSocket(const std::string& path);

}  // namespace rocprofd::client
