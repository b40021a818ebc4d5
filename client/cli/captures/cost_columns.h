// How `annotate` words a cost, which depends on what measured it, and the line that has it.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "client/pc_sampling/hot_spots.h"
#include "client/pc_sampling/source_files.h"

namespace rocprofd::cli {

enum class Measure { kSamples, kSamplesWithStalls, kThreadTrace };

// For a Table. CostCells() has one for each, which are empty if `cost` is null.
std::vector<std::string> CostHeadings(Measure measure);
std::vector<std::string> CostCells(Measure measure, const analysis::Cost* cost,
                                   const analysis::Cost& whole);

// "1900 samples, 95.0%"
std::string DescribeCost(Measure measure, const analysis::Cost& cost, const analysis::Cost& whole);
// A sentence on how much of the time the waves were stalled, and why. Empty if that is not known.
std::string DescribeStalls(Measure measure, const analysis::Cost& cost);

// The text of an instruction's own line, cut to `width`. Empty if the file is not at hand.
std::string SourceTextOf(const analysis::Location& location, analysis::SourceFiles& sources,
                         size_t width);

}  // namespace rocprofd::cli
