// Asks Slurm which nodes a job has.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/status.h"

namespace rocprofd::client {

struct SlurmJob {
  // As its cgroups have it. An array's task, such as 120_4, has a number of its own.
  std::string raw_id;
  std::vector<std::string> nodes;
};

// Asks squeue, which also knows a job for some minutes after its end. Nothing if this machine has
// no Slurm, or one that was never set up.
absl::StatusOr<std::optional<SlurmJob>> FindSlurmJob(const std::string& id, uint64_t timeout_ns);

// Whether Slurm's `node` is the machine that we run on.
bool IsThisNode(const std::string& node);

}  // namespace rocprofd::client
