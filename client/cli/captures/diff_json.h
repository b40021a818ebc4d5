// Prints `diff --json`. Its keys never change, and docs/reports.md lists them.
#pragma once

#include "client/analysis/diff.h"

namespace rocprofd::cli {

void PrintDiffJson(const analysis::CaptureView& before, const analysis::CaptureView& after,
                   const analysis::Diff& diff, size_t regressions);

}  // namespace rocprofd::cli
