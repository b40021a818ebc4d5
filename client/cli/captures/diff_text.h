// Prints the comparison of two captures as tables, on standard output.
#pragma once

#include "client/analysis/diff.h"

namespace rocprofd::cli {

void PrintDiffText(const analysis::Report& before, const analysis::Report& after,
                   const analysis::Diff& diff);

}  // namespace rocprofd::cli
