// CaptureOutput is the file that a session is fetched into. It is tried before the recording, so
// that a bad path costs no work. A command owns it and fetches on one thread at a time, while the
// thread that takes signals may call Abandon().
#pragma once

#include <memory>
#include <mutex>
#include <string>

#include "client/merge/cluster_session.h"
#include "client/output/staged_file.h"

namespace rocprofd::cli {

class CaptureOutput final : private merge::CaptureSink {
 public:
  static absl::StatusOr<std::unique_ptr<CaptureOutput>> Open(const std::string& path);

  // Makes `request` go on where an earlier fetch into this file broke off.
  absl::Status Resume(const v1::Session& session, v1::FetchRequest& request);

  // Returns the session's account once the capture is on disk. After a failure, the records that
  // did arrive are kept where that costs no other file.
  absl::StatusOr<v1::Session> Fetch(merge::ClusterSession& session,
                                    const v1::FetchRequest& request);
  // Saves what a running session has so far, if anything. A later Fetch() replaces that.
  void SaveSoFar(merge::ClusterSession& session);
  // Keeps what has arrived, for a process that is about to die. It leaves the mutex locked, so that
  // the fetching thread writes no more.
  void Abandon();

  // Says what was written and what is missing, and returns the exit status.
  int Conclude(const v1::Session& session) const;

  // Where the capture is, or would be.
  const std::string& name() const { return file_->name(); }
  bool is_stream() const { return file_->is_stream(); }
  // Whether the file has the beginning of the capture.
  bool is_resumable() const { return file_->is_published(); }
  // Whether a fetch has ended well, and brought events.
  bool has_whole_events() const { return is_fetched_ && events_ != 0; }
  // Whether it was the file that made a fetch fail.
  bool has_failed() const { return write_failed_; }

 private:
  explicit CaptureOutput(std::unique_ptr<output::StagedFile> file) : file_(std::move(file)) {}

  absl::Status Begin();
  absl::Status Publish();
  // Passes on the result of a step on the file, and remembers a failure.
  absl::Status TrackWriteError(absl::Status status);
  void KeepWhatArrived();
  void CountEvents(std::string_view bytes);
  absl::Status Write(std::string_view bytes) override;
  void Progress(uint64_t done, uint64_t total) override;

  const std::unique_ptr<output::StagedFile> file_;
  std::mutex mutex_;
  bool resumes_ = false;
  bool follows_ = false;
  bool has_begun_ = false;
  bool is_fetched_ = false;
  bool write_failed_ = false;
  uint64_t size_ = 0;
  uint64_t events_ = 0;
  uint64_t progress_due_ns_ = 0;
};

}  // namespace rocprofd::cli
