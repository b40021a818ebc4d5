#pragma once

#include <memory>
#include <string>

#include "base/unique_fd.h"
#include "client/merge/cluster_session.h"

namespace rocprofd::cli {

// The file that a session is fetched into. It is tried before the recording, so that a bad path
// costs no work, and stays as it was, or absent, until there is something to put there.
class CaptureOutput final : private merge::CaptureSink {
 public:
  static absl::StatusOr<std::unique_ptr<CaptureOutput>> Open(const std::string& path);

  // Makes `request` go on where an earlier fetch into this file broke off.
  absl::Status Resume(const v1::Session& session, v1::FetchRequest& request);

  // Returns the session's account.
  absl::StatusOr<v1::Session> Fetch(merge::ClusterSession& session,
                                    const v1::FetchRequest& request);

  // Says what was written and what is missing, and returns the exit status.
  int Conclude(const v1::Session& session) const;

 private:
  CaptureOutput(std::string path, UniqueFd fd) : path_(std::move(path)), fd_(std::move(fd)) {}

  void CountEvents(std::string_view bytes);
  absl::Status Write(std::string_view bytes) override;
  void Progress(uint64_t done, uint64_t total) override;

  const std::string path_;
  UniqueFd fd_;  // Closed while there is no file.
  bool written_ = false;
  uint64_t size_ = 0;
  uint64_t events_ = 0;
  uint64_t progress_due_ns_ = 0;
};

}  // namespace rocprofd::cli
