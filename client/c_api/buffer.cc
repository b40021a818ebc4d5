#include "client/c_api/buffer.h"

#include "client/c_api/boundary.h"

namespace rocprofd::c_api {

Buffer::Buffer(client::Connection& connection, v1::BufferConfig config,
               const rocprofd_buffer_options_t& options)
    : connection_(connection), config_(std::move(config)), options_(options) {}

uint64_t Buffer::evicted() const {
  const std::lock_guard lock(mutex_);
  return progress_.evicted;
}

void Buffer::Subscribe(const std::string& session_id, uint32_t index) {
  subscription_.set_id(session_id);
  subscription_.set_buffer(index);
  subscription_.set_follow(true);
  const std::lock_guard lock(mutex_);
  thread_ = std::jthread([this] { Run(); });
  end_.reset();
}

absl::Status Buffer::Flush() {
  if (!thread_.joinable()) return absl::FailedPreconditionError("the session has not been started");
  const uint32_t index = subscription_.buffer();
  v1::FlushSessionRequest request;
  request.set_id(subscription_.id());
  request.set_buffer(index);
  ASSIGN_OR_RETURN(const v1::FlushSessionResponse flushed, connection_.FlushSession(request));
  if (std::cmp_greater_equal(index, std::min(flushed.offsets_size(), flushed.dropped_size()))) {
    return absl::InternalError("the daemon's answer lacks this buffer");
  }
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] {
    return end_ || (progress_.offset >= flushed.offsets(index) &&
                    progress_.dropped >= flushed.dropped(index));
  });
  return end_.value_or(absl::OkStatus());
}

absl::Status Buffer::AwaitEnd() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return end_.has_value(); });
  return end_.value_or(absl::OkStatus());
}

absl::Status Buffer::Destroy() {
  Cancel();
  if (!thread_.joinable()) return absl::OkStatus();
  thread_.join();
  return connection_.DestroyBuffer(subscription_.id(), subscription_.buffer()).status();
}

void Buffer::Run() {
  MarkCallbackThread();
  absl::Status status = Catching([&] {
    capture::BlockDecoder decoder;
    BatchBuilder batch(options_.callback, options_.user_data);
    // Exceptions are also caught here, since they must not unwind through an unfinished stream.
    auto take = [&](const v1::FetchBlocksResponse& response) {
      return Catching([&] { return Take(response, decoder, batch); });
    };
    return connection_.FetchBlocks(subscription_, take, cancel_.get_token());
  });
  const std::lock_guard lock(mutex_);
  end_ = cancelled() ? absl::OkStatus() : std::move(status);
  changed_.notify_all();
}

absl::Status Buffer::Take(const v1::FetchBlocksResponse& response, capture::BlockDecoder& decoder,
                          BatchBuilder& batch) {
  std::string_view bytes = response.data();
  if (progress_.offset == 0) {  // No lock: only this thread changes it.
    RETURN_IF_ERROR(capture::CheckFileHeader(bytes));
    bytes.remove_prefix(capture::kFileHeaderBytes);
  }
  while (!bytes.empty()) {
    ASSIGN_OR_RETURN(const capture::Block block, capture::TakeBlock(bytes));
    ASSIGN_OR_RETURN(const std::optional<capture::Batch> records,
                     decoder.Decode(block, kAllEventKinds | options_.kinds));
    if (records) batch.Add(*records);
    if (batch.full()) RETURN_IF_ERROR(Deliver(response, batch));
  }
  RETURN_IF_ERROR(Deliver(response, batch));

  const std::lock_guard lock(mutex_);
  progress_ = {response.next_offset(), response.dropped(), response.missed()};
  changed_.notify_all();
  return absl::OkStatus();
}

absl::Status Buffer::Deliver(const v1::FetchBlocksResponse& response, BatchBuilder& batch) const {
  if (cancelled()) return absl::CancelledError("the buffer is being destroyed");
  batch.Deliver(response.dropped(), response.missed());
  return absl::OkStatus();
}

}  // namespace rocprofd::c_api
