// Makes one capture from several files, such as those that each rank of a job has written. It runs
// on the caller's thread, and holds one file's names and code at a time.
#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::merge {

struct MergedFiles {
  v1::Session session;
  uint64_t events = 0;
};

// Files of one boot of one node share its clock and its GPUs. Nodes are put on one clock by their
// wall clocks. Fails, before it has written anything, if two files have the same process.
absl::StatusOr<MergedFiles> MergeFiles(const std::vector<std::string>& paths,
                                       absl::FunctionRef<absl::Status(std::string_view)> write);

}  // namespace rocprofd::merge
