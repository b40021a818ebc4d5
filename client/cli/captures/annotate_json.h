// The kernels of `annotate --json`. Its names last for ever; docs/annotate.md lists them.
#pragma once

#include "client/cli/captures/cost_columns.h"
#include "client/cli/json.h"
#include "client/pc_sampling/listing.h"
#include "client/pc_sampling/source_files.h"

namespace rocprofd::cli {

Json AnnotatedKernelJson(const analysis::HotSpots::Kernel& kernel, Measure measure);
// The keys that --listing adds to that.
Json ListingJson(const analysis::Listing& listing, Measure measure, analysis::SourceFiles& sources);

}  // namespace rocprofd::cli
