// Relates a job's collective stalls to each other. One stall depends on another if the ranks that
// it waits for are themselves waiting in the other.
#pragma once

#include <vector>

#include "client/activity/collective_stalls.h"

namespace rocprofd::activity {

// Gives the cause kOrdering to the stalls on a cycle of dependencies, which is a deadlock, and sets
// `is_consequence` in the other stalls that depend on one.
void MarkCyclesAndConsequences(std::vector<CollectiveStall>& stalls);

}  // namespace rocprofd::activity
