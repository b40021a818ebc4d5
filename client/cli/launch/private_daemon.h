#pragma once

#include <sys/types.h>

#include <memory>
#include <string>
#include <utility>

#include "base/status.h"

namespace rocprofd::cli {

// A rocprofd for one `run`, in a temporary directory. It ends with this object, or with this
// process.
class PrivateDaemon {
 public:
  // Returns once it answers.
  static absl::StatusOr<std::unique_ptr<PrivateDaemon>> Start();
  ~PrivateDaemon();

  // As --host takes it.
  std::string host() const;

  // Leaves its directory behind, and returns advice on getting the session from it.
  std::string KeepState();

 private:
  explicit PrivateDaemon(std::string directory) : directory_(std::move(directory)) {}

  absl::Status AwaitReady();

  const std::string directory_;
  pid_t pid_ = 0;
  bool keeps_state_ = false;
};

}  // namespace rocprofd::cli
