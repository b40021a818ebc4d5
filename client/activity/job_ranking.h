// What `jobs` shows: each job's summaries from all its nodes as one, the most idle time first.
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

  // Its figures are the sums over the nodes, and it has no GPUs' indexes.
  v1::JobSummary sum;
  std::vector<Node> nodes;
  std::string host_of_first_failure;
};

// It points into `nodes`.
std::vector<RankedJob> RankJobs(std::span<const NodeJobs> nodes);

}  // namespace rocprofd::activity
