// How `annotate` words a cost, which depends on what measured it, and the line that has it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/pc_sampling/hot_spots.h"
#include "client/pc_sampling/source_files.h"

namespace rocprofd::cli {

enum class CostKind { kSamples, kSamplesWithStalls, kThreadTrace };

// CostCells() returns a cell for each of CostHeadings(). The cells are empty if `cost` is null.
std::vector<std::string> CostHeadings(CostKind kind);
std::vector<std::string> CostCells(CostKind kind, const analysis::Cost* cost,
                                   const analysis::Cost& whole);

// "1900 samples, 95.0%"
std::string DescribeCost(CostKind kind, const analysis::Cost& cost, const analysis::Cost& whole);
// Says how much of the time the waves were stalled, and why. Returns "" if that is not known.
std::string DescribeStalls(CostKind kind, const analysis::Cost& cost);

// Returns the text of an instruction's own line, cut to `width`, or "" if the file is not at hand.
std::string SourceTextOf(const analysis::Location& location, analysis::SourceFiles& sources,
                         size_t width);

}  // namespace rocprofd::cli
