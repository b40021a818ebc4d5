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
  // A daemon is returned only once it answers.
  static absl::StatusOr<std::unique_ptr<PrivateDaemon>> Start();
  // Runs an earlier private daemon again. It returns null unless `host` is the socket of one that
  // belongs to this user and has ended.
  static absl::StatusOr<std::unique_ptr<PrivateDaemon>> Resume(const std::string& host);
  // Starts the daemon again if it has died, as by the OOM killer. Its stored sessions survive.
  absl::Status RestartIfDead();
  ~PrivateDaemon();

  // Returns the daemon's address in the form that --host takes.
  std::string host() const { return "unix:" + socket(); }

 private:
  PrivateDaemon(std::string directory, UniqueFd lock)
      : directory_(std::move(directory)), lock_(std::move(lock)) {}

  std::string socket() const;
  absl::Status Spawn();
  absl::Status AwaitReady();
  bool HasEnded();

  const std::string directory_;
  // This process and the daemon both hold the lock, so nobody resumes the directory until both have
  // ended.
  const UniqueFd lock_;
  UniqueFd lifeline_;  // The daemon's standard input. Closing it ends the daemon.
  pid_t pid_ = 0;
};

}  // namespace rocprofd::cli
