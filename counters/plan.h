// Turns the names that a user asks for into groups of counters that the hardware can count. Pure
// functions, for any thread; their work is bounded whatever the request holds.
#pragma once

#include <vector>

#include "base/status.h"
#include "counters/catalog.h"
#include "counters/evaluator.h"
#include "rocprofd/v1/counters.pb.h"
#include "rocprofd/v1/node.pb.h"

namespace rocprofd::counters {

// Makes the plan for one GPU, with `gpu_ids` left empty so that equal plans compare equal. The
// counters of one metric share a group wherever they fit in one. Errors are InvalidArgument.
absl::StatusOr<v1::CounterPlan> MakePlan(const Catalog& catalog, const v1::Gpu& gpu,
                                         const v1::CounterRequest& request_untrusted);

// Returns every definition that this GPU can count, sorted by name. Raw counters come with their
// dimensions.
std::vector<v1::CounterDefinition> ListDefinitions(const Catalog& catalog, const v1::Gpu& gpu);

}  // namespace rocprofd::counters
