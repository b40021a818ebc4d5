// Asks Slurm which parts and nodes a job has.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/status.h"

namespace rocprofd::client {

// A plain job, a task of an array, or a component of a heterogeneous job.
struct SlurmPart {
  // Each part has a job id of its own, which is the one in its cgroups' names.
  std::string raw_id;
  // The name is as squeue shows it: "120", "120_4" or "120+1".
  std::string name;
  std::vector<std::string> nodes;
  bool is_running = false;
};

struct SlurmJob {
  // The parts that have started, of which there is at least one.
  std::vector<SlurmPart> parts;
  bool has_pending_parts = false;
};

// Asks squeue for a job's parts, and sacct for those that have ended. The number of a whole array
// or heterogeneous job gives all its parts. It returns nothing if this machine has no Slurm, or one
// that was never set up.
absl::StatusOr<std::optional<SlurmJob>> FindSlurmJob(const std::string& typed_id,
                                                     uint64_t timeout_ns);

// Whether Slurm's `node` is the machine that we run on.
bool IsThisNode(const std::string& node);

}  // namespace rocprofd::client
