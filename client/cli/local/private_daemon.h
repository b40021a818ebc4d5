// PrivateDaemon is a rocprofd for one `run`, in a temporary directory. No signal to the job ends
// it; it ends with this object, or with this process. Its directory stays for as long as it holds
// a session, and a later command that names its socket runs the daemon again.
//
// The command owns it, on its main thread.
#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <utility>

#include "base/status.h"
#include "base/unique_fd.h"

namespace rocprofd::cli {

class PrivateDaemon {
 public:
  // These return once it answers.
  static absl::StatusOr<std::unique_ptr<PrivateDaemon>> Start();
  // Null unless `host` is the socket of a private daemon of this user's that has ended.
  static absl::StatusOr<std::unique_ptr<PrivateDaemon>> Resume(const std::string& host);
  // The OOM killer, for one, may have taken it. What it had written is still there.
  absl::Status RestartIfDead();
  ~PrivateDaemon();

  // As --host takes it.
  std::string host() const { return "unix:" + socket(); }

 private:
  PrivateDaemon(std::string directory, UniqueFd lock)
      : directory_(std::move(directory)), lock_(std::move(lock)) {}

  std::string socket() const;
  absl::Status Spawn();
  absl::Status AwaitReady();
  bool HasEnded();

  const std::string directory_;
  // We and the daemon hold it, so nobody resumes the directory until both have ended.
  const UniqueFd lock_;
  UniqueFd lifeline_;  // The daemon's standard input.
  pid_t pid_ = 0;
};

}  // namespace rocprofd::cli
