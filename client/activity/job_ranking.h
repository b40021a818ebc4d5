// Merges each job's summaries from all its nodes for `rocprofctl jobs`, and ranks the jobs.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "rocprofd/v1/jobs.pb.h"

namespace rocprofd::activity {

struct NodeJobs {
  std::string host;
  v1::ListJobsResponse listed;
};

struct RankedJob {
  struct Node {
    std::string host;
    const v1::JobSummary* summary;
  };

  uint32_t CountGpus() const;

  // The figures summed over the nodes. It lists no GPUs, since an index means something only on one
  // node.
  v1::JobSummary sum;
  std::vector<Node> nodes;
  std::string host_of_first_failure;
};

// Returns the jobs with the most idle time first. The result points into `nodes`.
std::vector<RankedJob> RankJobs(std::span<const NodeJobs> nodes);

}  // namespace rocprofd::activity
