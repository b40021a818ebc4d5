// Asks Slurm which parts and nodes a job has.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/status.h"

namespace rocprofd::client {

// A plain job, a task of an array, or a component of a heterogeneous job.
struct SlurmPart {
  // Each has a number of its own, which its cgroups have.
  std::string raw_id;
  // As squeue shows it: "120", "120_4" or "120+1".
  std::string name;
  std::vector<std::string> nodes;
  bool is_running = false;
};

struct SlurmJob {
  // Those that have started. There is at least one.
  std::vector<SlurmPart> parts;
  bool has_pending_parts = false;
};

// An array's or a heterogeneous job's own number gives all its parts. It asks squeue, and sacct for
// what has ended. Nothing if this machine has no Slurm, or one that was never set up.
absl::StatusOr<std::optional<SlurmJob>> FindSlurmJob(const std::string& typed_id,
                                                     uint64_t timeout_ns);

// Whether Slurm's `node` is the machine that we run on.
bool IsThisNode(const std::string& node);

}  // namespace rocprofd::client
