// Prints a kernel for `annotate --listing`.
#pragma once

#include "client/cli/captures/cost_columns.h"
#include "client/pc_sampling/listing.h"
#include "client/pc_sampling/source_files.h"

namespace rocprofd::cli {

// With `folds`, one row stands for each long run of instructions at which no wave was seen.
void PrintListing(const analysis::Listing& listing, const analysis::Cost& whole, CostKind kind,
                  bool folds, analysis::SourceFiles& sources);

}  // namespace rocprofd::cli
