#pragma once

#include <sys/types.h>

#include <memory>
#include <string>

#include "client/connection/connection.h"

namespace rocprofd::cli {

// A rocprofd for one `run`, in a temporary directory. It ends with this object, or with this
// process.
class PrivateDaemon {
 public:
  static absl::StatusOr<std::unique_ptr<PrivateDaemon>> Start();
  ~PrivateDaemon();

  // Waits for it to be ready.
  absl::StatusOr<std::unique_ptr<client::Connection>> Connect();
  std::string host() const;

  // Leaves its directory behind, and returns advice on getting the session from it.
  std::string KeepState();

 private:
  explicit PrivateDaemon(std::string directory) : directory_(std::move(directory)) {}

  const std::string directory_;
  pid_t pid_ = 0;
  bool keeps_state_ = false;
};

}  // namespace rocprofd::cli
