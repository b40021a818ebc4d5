// Finds the descriptors of a process's AQL queues in its memory.
#pragma once

#include <span>
#include <vector>

#include "inspect/target.h"

namespace rocprofd::inspect {

// Each result has its `descriptor` and `queue_id`, and its `gpu_id` if the doorbell shows that. It
// tries the addresses in `hints`, and then searches until it has `count`, for a second at most.
std::vector<abi::QueueView> FindQueues(Target& target, size_t count,
                                       std::span<const uint64_t> hints);

}  // namespace rocprofd::inspect
