// Buffer is the library's end of one of the daemon's buffers. Its Session owns it. It has a thread
// of its own, which subscribes to the buffer and runs the callback.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "client/c_api/batch_builder.h"
#include "client/connection/connection.h"

namespace rocprofd::c_api {

class Buffer {
 public:
  Buffer(client::Connection& connection, v1::BufferConfig config,
         const rocprofd_buffer_options_t& options);

  const v1::BufferConfig& config() const { return config_; }
  bool cancelled() const { return cancel_.stop_requested(); }
  uint64_t evicted() const;

  void Subscribe(const std::string& session_id, uint32_t index);

  absl::Status Flush();
  // Waits until the callback has had the last batch, or is cancelled.
  absl::Status AwaitEnd();
  // Lets no further callback begin.
  void Cancel() { cancel_.request_stop(); }
  // Cancels, waits for a running callback, and destroys the daemon's end.
  absl::Status Destroy();

 private:
  // How far the batches that the callback has received go.
  struct Progress {
    uint64_t offset = 0;
    uint64_t dropped = 0;
    uint64_t evicted = 0;
  };

  void Run();
  absl::Status Take(const v1::FetchBlocksResponse& response, capture::BlockDecoder& decoder,
                    BatchBuilder& batch);
  absl::Status Deliver(const v1::FetchBlocksResponse& response, BatchBuilder& batch) const;

  client::Connection& connection_;
  const v1::BufferConfig config_;
  const rocprofd_buffer_options_t options_;
  v1::FetchRequest subscription_;
  std::stop_source cancel_;

  mutable std::mutex mutex_;  // Never held during a callback or a request.
  std::condition_variable changed_;
  Progress progress_;
  // The stream's result, which is empty while the thread runs.
  std::optional<absl::Status> end_ = absl::OkStatus();

  std::jthread thread_;  // The thread is last, so that it is joined before the rest is destroyed.
};

}  // namespace rocprofd::c_api

struct rocprofd_buffer final : rocprofd::c_api::Buffer {
  using Buffer::Buffer;
};
