// The answer of `jobs`, as a table and as JSON.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "client/activity/job_ranking.h"
#include "client/cli/json.h"

namespace rocprofd::cli {

// Both functions list the first `limit` jobs, and give totals over all jobs. `since_unix_ns` is 0
// if the user asked for all that the daemons keep.
std::string JobsText(std::span<const activity::RankedJob> jobs, size_t limit,
                     uint64_t since_unix_ns);
Json JobsJson(std::span<const activity::RankedJob> jobs, size_t limit,
              std::span<const activity::NodeJobs> nodes, uint64_t since_unix_ns);

}  // namespace rocprofd::cli
