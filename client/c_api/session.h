// Session is the library's end of a session. The caller of the C API owns it through its handle. It
// needs no lock, since nothing in it changes once it has started.
//
// Each session has a connection of its own. The daemon limits the streams of a connection, so
// sessions that shared one could leave no room for the request that would stop them.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "client/c_api/buffer.h"
#include "client/c_api/thread_trace.h"
#include "client/connection/connection.h"

namespace rocprofd::c_api {

class Session {
 public:
  Session(std::unique_ptr<client::Connection> connection, v1::StartSessionRequest request)
      : connection_(std::move(connection)), request_(std::move(request)) {}
  ~Session() { CancelBuffers(); }

  const std::string& id() const { return id_; }

  absl::StatusOr<rocprofd_buffer*> AddBuffer(const rocprofd_buffer_options_t& options);
  absl::Status AddThreadTrace(const rocprofd_thread_trace_options_t& options);
  absl::Status AddCounters(const rocprofd_counter_options_t& options);
  absl::Status Start();
  absl::Status Stop();
  absl::Status Wait();
  absl::StatusOr<v1::Session> Describe();
  // Ends the callbacks, and removes the daemon's end.
  absl::Status Delete();

 private:
  absl::Status RequireStarted() const;
  absl::Status AwaitBuffers();
  void CancelBuffers();

  const std::unique_ptr<client::Connection> connection_;
  v1::StartSessionRequest request_;
  std::string id_;
  std::optional<ThreadTrace> thread_trace_;
  std::vector<std::unique_ptr<rocprofd_buffer>> buffers_;  // Destroyed buffers stay in the list.
};

}  // namespace rocprofd::c_api

struct rocprofd_session final : rocprofd::c_api::Session {
  using Session::Session;
};
