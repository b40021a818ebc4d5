#include "client/cli/capture_output.h"

#include <absl/strings/match.h>
#include <fcntl.h>
#include <fmt/core.h>

#include "base/files.h"
#include "base/text.h"
#include "capture/capture_reader.h"
#include "client/cli/output.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::cli {
namespace {

// One line on a terminal, for a fetch that takes a while.
class FetchProgress {
 public:
  ~FetchProgress() {
    if (shown_) std::fputs("\r\x1b[K", stderr);
  }

  void Show(uint64_t bytes) {
    if (!on_terminal_ || abi::BoottimeNs() < due_ns_) return;
    due_ns_ = abi::BoottimeNs() + kPeriodNs;
    shown_ = true;
    fmt::print(stderr, "\r\x1b[Kfetched {}", FormatSize(bytes));
  }

 private:
  static constexpr uint64_t kPeriodNs = 250 * kMillisecond;
  const bool on_terminal_ = isatty(STDERR_FILENO);
  uint64_t due_ns_ = abi::BoottimeNs() + kPeriodNs;
  bool shown_ = false;
};

}  // namespace

absl::StatusOr<std::unique_ptr<CaptureOutput>> CaptureOutput::Open(const std::string& path) {
  const bool is_new = access(path.c_str(), F_OK) != 0;
  ASSIGN_OR_RETURN(UniqueFd fd, OpenFile(path, O_WRONLY | O_CREAT | O_APPEND));
  return std::unique_ptr<CaptureOutput>(new CaptureOutput(path, std::move(fd), is_new));
}

CaptureOutput::~CaptureOutput() {
  if (is_new_ && !written_) unlink(path_.c_str());
}

absl::Status CaptureOutput::Resume(v1::FetchRequest& request) {
  if (lseek(fd_.get(), 0, SEEK_END) == 0) return absl::OkStatus();
  ASSIGN_OR_RETURN(const auto earlier, capture::CaptureReader::Open(path_));
  if (!absl::EqualsIgnoreCase(earlier->session().id(), request.id())) {
    return absl::FailedPreconditionError(
        fmt::format("{} holds session {}, so session {} cannot be resumed into it", path_,
                    earlier->session().id(), request.id()));
  }
  size_ = earlier->resume_point().file_size;
  events_ = earlier->event_count();
  request.set_offset(earlier->resume_point().offset);
  return absl::OkStatus();
}

absl::StatusOr<v1::Session> CaptureOutput::Fetch(client::Connection& daemon,
                                                 const v1::FetchRequest& request) {
  FetchProgress progress;
  v1::Session session;
  absl::Status status = daemon.FetchBlocks(request, [&](const v1::FetchBlocksResponse& response) {
    if (response.has_session()) session = response.session();
    progress.Show(size_);
    CountEvents(response.data());
    return Write(response.data());
  });
  if (status.ok()) return session;
  if (!written_) return status;
  return absl::Status(status.code(),
                      fmt::format("{}; `rocprofctl session fetch {} --resume -o {}` gets the rest",
                                  MessageOf(status), request.id(), path_));
}

int CaptureOutput::Conclude(const v1::Session& session) const {
  const v1::Completeness& completeness = session.completeness();
  std::string counts = Counted(events_, "record");
  if (events_ < completeness.delivered()) {
    counts += fmt::format("; the session's other {} were evicted, or are in other buffers",
                          completeness.delivered() - events_);
  }
  Say(fmt::format("wrote {} ({}) with {}", path_, FormatSize(size_), counts));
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
  // A pipe or a device has nothing to cut.
  if (!std::exchange(written_, true) && ftruncate(fd_.get(), size_) != 0 && errno != EINVAL) {
    return ErrnoStatus("cannot write " + path_);
  }
  size_ += bytes.size();
  return WithContext(WriteAll(fd_.get(), bytes), path_);
}

}  // namespace rocprofd::cli
