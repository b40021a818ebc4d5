// What `rocprofctl hang` says of the collectives that a job is stuck in.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/activity/collective_stalls.h"

namespace rocprofd::cli {

// Returns printable lines about the first few stalls, beginning with the cause.
std::vector<std::string> DescribeStalls(std::span<const activity::CollectiveStall> stalls);

}  // namespace rocprofd::cli
