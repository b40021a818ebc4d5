#include "client/cli/sessions/capture_output.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "capture/capture_reader.h"
#include "client/cli/capture_file.h"
#include "client/cli/output.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::cli {
namespace {

constexpr uint64_t kProgressPeriodNs = 250 * kMillisecond;

using output::Contents;

void SayClocks(const v1::Session& session) {
  uint64_t nodes = 0, error_ns = 0;
  for (const v1::NodeAccount& node : session.nodes()) {
    if (!node.error().empty()) continue;
    ++nodes;
    error_ns = std::max(error_ns, node.clock_error_ns());
  }
  Say(fmt::format("it has {} of {}, each within {} of the capture's clock", nodes,
                  Counted(session.nodes_size(), "node"), FormatDuration(error_ns)));
}

}  // namespace

absl::StatusOr<std::unique_ptr<CaptureOutput>> CaptureOutput::Open(const std::string& path) {
  ASSIGN_OR_RETURN(auto file, OpenCaptureFile(path));
  return std::unique_ptr<CaptureOutput>(new CaptureOutput(std::move(file)));
}

absl::Status CaptureOutput::Resume(const v1::Session& session, v1::FetchRequest& request) {
  if (is_stream()) return absl::InvalidArgumentError("--resume needs a file, by its own name");
  if (file_->name_was_free()) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto earlier, capture::CaptureReader::Open(name()));
  if (!absl::EqualsIgnoreCase(earlier->session().id(), request.id())) {
    return absl::FailedPreconditionError(
        fmt::format("{} holds session {}, so session {} cannot be resumed into it", name(),
                    earlier->session().id(), request.id()));
  }
  if (!earlier->session().nodes().empty()) {
    return absl::FailedPreconditionError(fmt::format(
        "{} was merged from several nodes, and cannot be resumed; fetch it anew", name()));
  }
  if (earlier->session().created().unix_ns() != session.created().unix_ns()) {
    return absl::FailedPreconditionError(fmt::format(
        "{} holds another node's part of session {}, or an earlier session with that id", name(),
        request.id()));
  }
  size_ = earlier->resume_point().file_size;
  events_ = earlier->event_count();
  request.set_offset(earlier->resume_point().offset);
  resumes_ = true;
  return file_->Reopen();
}

absl::StatusOr<v1::Session> CaptureOutput::Fetch(merge::ClusterSession& session,
                                                 const v1::FetchRequest& request) {
  follows_ = request.follow();
  absl::StatusOr<v1::Session> fetched = session.Fetch(request, *this);
  if (progress_due_ns_ != 0) std::fputs("\r\x1b[K", stderr);
  const std::scoped_lock lock(mutex_);
  if (absl::Status status = fetched.ok() ? TrackWriteError(Publish()) : fetched.status();
      !status.ok()) {
    KeepWhatArrived();
    return status;
  }
  has_begun_ = false;
  is_fetched_ = true;
  SayIfRenamed(*file_);
  return fetched;
}

void CaptureOutput::SaveSoFar(merge::ClusterSession& session) {
  if (is_stream()) return;
  if (session.Fetch({}, *this).ok() && events_ != 0 && Publish().ok())
    Say(fmt::format("saved {} so far in {}", Counted(events_, "record"), name()));
  file_->DiscardDraft();
  has_begun_ = write_failed_ = false;
}

void CaptureOutput::Abandon() {
  // A stream has no draft, and its writer may hold the mutex while it waits for the reader.
  if (is_stream()) return;
  mutex_.lock();
  KeepWhatArrived();
}

// Nothing is kept after a failed write. The disk may be full, and the session still has it all.
void CaptureOutput::KeepWhatArrived() {
  if (std::exchange(has_begun_, false) && events_ != 0 && !write_failed_ &&
      file_->Publish(Contents::kCutOff).ok()) {
    SayIfRenamed(*file_);
  }
  file_->DiscardDraft();
}

// Progress is one line on a terminal. The cursor stays at the line's start, so that any message can
// take its place.
void CaptureOutput::Progress(uint64_t done, uint64_t total) {
  if (abi::BoottimeNs() < progress_due_ns_ || !isatty(STDERR_FILENO)) return;
  progress_due_ns_ = abi::BoottimeNs() + kProgressPeriodNs;
  const std::string share = total == 0 ? ""
                                       : fmt::format(" of {} ({}%)", FormatSize(total),
                                                     100 * std::min(done, total) / total);
  std::fputs(fmt::format("\r\x1b[Kfetched {}{}\r", FormatSize(done), share).c_str(), stderr);
}

int CaptureOutput::Conclude(const v1::Session& session) const {
  const v1::Completeness& completeness = session.completeness();
  std::string counts = Counted(events_, "record");
  if (events_ < completeness.delivered()) {
    counts += fmt::format("; the session's other {} were evicted, or are in other buffers",
                          completeness.delivered() - events_);
  }
  Say(fmt::format("wrote {} ({}) with {}", name(), FormatSize(size_), counts));
  if (!session.nodes().empty()) SayClocks(session);
  return SayCompleteness(completeness, completeness.delivered());
}

void CaptureOutput::CountEvents(std::string_view bytes) {
  for (size_t at = size_ == 0 ? capture::kFileHeaderBytes : 0;
       at + sizeof(capture::BlockHeader) <= bytes.size();) {
    const capture::BlockHeader header = capture::HeaderOf(bytes.substr(at));
    if (abi::IsEventKind(header.type)) events_ += header.record_count;
    at += header.block_size();
  }
}

absl::Status CaptureOutput::Begin() {
  if (resumes_) {
    if (ftruncate(file_->fd(), size_) != 0) return ErrnoStatus("cannot write " + name());
  } else {
    size_ = events_ = 0;
    RETURN_IF_ERROR(file_->Begin());
  }
  has_begun_ = true;
  return absl::OkStatus();
}

absl::Status CaptureOutput::Write(std::string_view bytes) {
  const std::scoped_lock lock(mutex_);
  if (!has_begun_) RETURN_IF_ERROR(TrackWriteError(Begin()));
  CountEvents(bytes);
  size_ += bytes.size();
  RETURN_IF_ERROR(TrackWriteError(WithContext(WriteAll(file_->fd(), bytes), name())));
  // A follower's file is there to be read while it grows.
  const bool is_due = follows_ && !is_stream() && !file_->is_published() &&
                      (events_ != 0 || file_->name_was_free());
  return is_due ? TrackWriteError(Publish()) : absl::OkStatus();
}

absl::Status CaptureOutput::Publish() {
  return file_->Publish(events_ != 0 ? Contents::kWhole : Contents::kEmpty);
}

absl::Status CaptureOutput::TrackWriteError(absl::Status status) {
  write_failed_ |= !status.ok();
  return status;
}

}  // namespace rocprofd::cli
