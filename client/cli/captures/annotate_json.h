// The kernels of `annotate --json`. The keys never change, and docs/annotate.md lists them.
#pragma once

#include "client/cli/captures/cost_columns.h"
#include "client/cli/json.h"
#include "client/pc_sampling/listing.h"
#include "client/pc_sampling/source_files.h"

namespace rocprofd::cli {

Json AnnotatedKernelJson(const analysis::HotSpots::Kernel& kernel, CostKind kind);
// Returns the keys that --listing adds to a kernel.
Json ListingJson(const analysis::Listing& listing, CostKind kind, analysis::SourceFiles& sources);

}  // namespace rocprofd::cli
