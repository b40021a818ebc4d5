#include "client/c_api/session.h"

#include "client/c_api/boundary.h"
#include "client/c_api/options.h"

namespace rocprofd::c_api {

absl::StatusOr<rocprofd_buffer*> Session::AddBuffer(const rocprofd_buffer_options_t& options) {
  if (!id_.empty()) {
    return absl::FailedPreconditionError("the session has started; create its buffers before that");
  }
  RETURN_IF_ERROR(RequireNotNull(options.callback != nullptr, "callback"));
  ASSIGN_OR_RETURN(v1::BufferConfig config, ToConfig(options));
  buffers_.push_back(std::make_unique<rocprofd_buffer>(*connection_, std::move(config), options));
  return buffers_.back().get();
}

absl::Status Session::AddThreadTrace(const rocprofd_thread_trace_options_t& options) {
  if (!id_.empty() || thread_trace_) {
    return absl::FailedPreconditionError("a session takes one thread trace, before it starts");
  }
  ASSIGN_OR_RETURN(ThreadTrace trace, ThreadTrace::From(options));
  return AddBuffer(thread_trace_.emplace(std::move(trace)).BufferOptions()).status();
}

absl::Status Session::AddCounters(const rocprofd_counter_options_t& options) {
  if (!id_.empty() || request_.config().trace().has_counting()) {
    return absl::FailedPreconditionError("a session takes counters once, before it starts");
  }
  return AddCounting(options, *request_.mutable_config());
}

absl::Status Session::Start() {
  if (!id_.empty()) {
    return absl::FailedPreconditionError("a session starts only once; create another");
  }
  std::erase_if(buffers_, [](const auto& buffer) { return buffer->cancelled(); });
  if (buffers_.empty()) {
    return absl::FailedPreconditionError("the session has no buffer; call rocprofd_buffer_create");
  }
  v1::StartSessionRequest request = request_;
  for (const auto& buffer : buffers_) *request.mutable_config()->add_buffers() = buffer->config();
  if (thread_trace_) thread_trace_->AddTo(*request.mutable_config());
  KeepDispatchesBeside(v1::KIND_DISPATCH_COUNTS, *request.mutable_config());
  ASSIGN_OR_RETURN(const v1::Session started, connection_->StartSession(request));
  id_ = started.id();
  for (size_t i = 0; i < buffers_.size(); ++i) buffers_[i]->Subscribe(id_, i);
  return absl::OkStatus();
}

absl::Status Session::Stop() {
  RETURN_IF_ERROR(RequireStarted());
  RETURN_IF_ERROR(connection_->StopSession(id_).status());
  return AwaitBuffers();
}

absl::Status Session::Wait() {
  RETURN_IF_ERROR(RequireStarted());
  RETURN_IF_ERROR(connection_->AwaitSession(id_).status());
  return AwaitBuffers();
}

absl::StatusOr<v1::Session> Session::Describe() {
  RETURN_IF_ERROR(RequireStarted());
  ASSIGN_OR_RETURN(v1::Session session, connection_->GetSession(id_));
  // The daemon's count of evicted records includes those that it freed after sending them to us.
  uint64_t evicted = 0;
  for (const auto& buffer : buffers_) evicted += buffer->evicted();
  session.mutable_completeness()->set_evicted(evicted);
  return session;
}

absl::Status Session::Delete() {
  CancelBuffers();
  AwaitBuffers().IgnoreError();  // It no longer matters why one ended.
  if (id_.empty()) return absl::OkStatus();
  const absl::Status deleted = connection_->DeleteSession(id_);
  return absl::IsNotFound(deleted) ? absl::OkStatus() : deleted;
}

absl::Status Session::RequireStarted() const {
  return id_.empty() ? absl::FailedPreconditionError("the session has not been started")
                     : absl::OkStatus();
}

absl::Status Session::AwaitBuffers() {
  absl::Status status;
  for (const auto& buffer : buffers_) status.Update(buffer->AwaitEnd());
  return status;
}

void Session::CancelBuffers() {
  for (const auto& buffer : buffers_) buffer->Cancel();
}

}  // namespace rocprofd::c_api
