// What `rocprofctl hang` says of the collectives that a job is stuck in.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "client/activity/collective_stalls.h"
#include "client/cli/json.h"

namespace rocprofd::cli {

// Printable lines, the cause first. It leaves out all but the first few.
std::vector<std::string> DescribeStalls(std::span<const activity::CollectiveStall> stalls);

Json StallJson(const activity::CollectiveStall& stall);

}  // namespace rocprofd::cli
