// One kernel in program order, with its loops and what each instruction cost. It points into the
// Symbolizer and the HotSpots that it was made from.
#pragma once

#include <optional>
#include <vector>

#include "client/pc_sampling/hot_spots.h"

namespace rocprofd::analysis {

struct Listing {
  struct Row {
    const Location* location;
    const Cost* cost = nullptr;    // Null if no wave was seen there.
    std::optional<size_t> target;  // The row that it branches to.
    std::optional<size_t> loop;    // The innermost loop that it is in.
  };
  // A loop's rows need not follow one another.
  struct Loop {
    size_t header;
    std::optional<size_t> parent;
    size_t last_row = 0;
    Cost cost;  // It includes the cost of the loops inside.
  };

  std::vector<Row> rows;
  std::vector<Loop> loops;
};

// Without the kernel's bytes or a disassembler, the listing has only the instructions that have a
// cost.
Listing MakeListing(const HotSpots::Kernel& kernel, Symbolizer& symbolizer);

}  // namespace rocprofd::analysis
