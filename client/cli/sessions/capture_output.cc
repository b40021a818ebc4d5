#include "client/cli/sessions/capture_output.h"

#include <absl/strings/match.h>
#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/files.h"
#include "base/text.h"
#include "capture/capture_reader.h"
#include "client/cli/output.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::cli {
namespace {

constexpr int kOpenFlags = O_WRONLY | O_CREAT | O_APPEND;
constexpr uint64_t kProgressPeriodNs = 250 * kMillisecond;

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
  UniqueFd fd;
  if (OpenFile(path, kOpenFlags | O_EXCL).ok()) {
    unlink(path.c_str());
  } else {
    ASSIGN_OR_RETURN(fd, OpenFile(path, kOpenFlags));
  }
  return std::unique_ptr<CaptureOutput>(new CaptureOutput(path, std::move(fd)));
}

absl::Status CaptureOutput::Resume(const v1::Session& session, v1::FetchRequest& request) {
  if (!fd_ || lseek(fd_.get(), 0, SEEK_END) == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto earlier, capture::CaptureReader::Open(path_));
  if (!absl::EqualsIgnoreCase(earlier->session().id(), request.id())) {
    return absl::FailedPreconditionError(
        fmt::format("{} holds session {}, so session {} cannot be resumed into it", path_,
                    earlier->session().id(), request.id()));
  }
  if (!earlier->session().nodes().empty()) {
    return absl::FailedPreconditionError(fmt::format(
        "{} was merged from several nodes, and cannot be resumed; fetch it anew", path_));
  }
  if (earlier->session().created().unix_ns() != session.created().unix_ns()) {
    return absl::FailedPreconditionError(fmt::format(
        "{} holds another node's part of session {}, or an earlier session with that id", path_,
        request.id()));
  }
  size_ = earlier->resume_point().file_size;
  events_ = earlier->event_count();
  request.set_offset(earlier->resume_point().offset);
  return absl::OkStatus();
}

absl::StatusOr<v1::Session> CaptureOutput::Fetch(merge::ClusterSession& session,
                                                 const v1::FetchRequest& request) {
  absl::StatusOr<v1::Session> fetched = session.Fetch(request, *this);
  if (progress_due_ns_ != 0) std::fputs("\r\x1b[K", stderr);
  if (fetched.ok() || !written_ || !session.is_single()) return fetched;
  return absl::Status(fetched.status().code(),
                      fmt::format("{}; `rocprofctl session fetch {} --resume -o {}` gets the rest",
                                  MessageOf(fetched.status()), session.id(), path_));
}

// One line on a terminal. The cursor stays at its start, where any message can take its place.
void CaptureOutput::Progress(uint64_t done, uint64_t total) {
  if (abi::BoottimeNs() < progress_due_ns_ || !isatty(STDERR_FILENO)) return;
  progress_due_ns_ = abi::BoottimeNs() + kProgressPeriodNs;
  const std::string share = total == 0 ? ""
                                       : fmt::format(" of {} ({}%)", FormatSize(total),
                                                     100 * std::min(done, total) / total);
  fmt::print(stderr, "\r\x1b[Kfetched {}{}\r", FormatSize(done), share);
}

int CaptureOutput::Conclude(const v1::Session& session) const {
  const v1::Completeness& completeness = session.completeness();
  std::string counts = Counted(events_, "record");
  if (events_ < completeness.delivered()) {
    counts += fmt::format("; the session's other {} were evicted, or are in other buffers",
                          completeness.delivered() - events_);
  }
  Say(fmt::format("wrote {} ({}) with {}", path_, FormatSize(size_), counts));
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

absl::Status CaptureOutput::Write(std::string_view bytes) {
  if (!fd_) {
    // Whatever has taken the name meanwhile is not ours to overwrite.
    ASSIGN_OR_RETURN(fd_, OpenFile(path_, kOpenFlags | O_EXCL));
  }
  CountEvents(bytes);
  // A pipe or a device has nothing to cut.
  if (!std::exchange(written_, true) && ftruncate(fd_.get(), size_) != 0 && errno != EINVAL) {
    return ErrnoStatus("cannot write " + path_);
  }
  size_ += bytes.size();
  return WithContext(WriteAll(fd_.get(), bytes), path_);
}

}  // namespace rocprofd::cli
