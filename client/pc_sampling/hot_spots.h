// Counts a capture's PC samples for `annotate` and the HTML page.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "client/analysis/labels.h"
#include "client/pc_sampling/samples.h"

namespace rocprofd::analysis {

// A capture's samples, counted by kernel, by source line and by instruction. Each list has the
// most sampled first.
struct HotSpots {
  struct Spot {
    // "62.5% WAITCNT", or nothing.
    std::string MainStall() const;

    const Location* location = nullptr;  // For a line, any of its instructions.
    uint64_t samples = 0;
    std::map<std::string_view, uint64_t> stalls;  // By reason; only from stochastic samples.
  };
  struct Kernel {
    const capture::Kernel* function = nullptr;
    uint64_t samples = 0;
    std::vector<Spot> instructions;
    std::vector<Spot> lines;
  };

  uint64_t samples = 0;
  uint64_t outside_known_code = 0;
  uint64_t without_dispatch = 0;
  std::map<uint32_t, uint64_t> samples_by_xcc;
  std::vector<Kernel> kernels;
};

// The result points into `symbolizer`.
absl::StatusOr<HotSpots> FindHotSpots(CaptureView& view, Symbolizer& symbolizer);

Labels LabelKernels(const HotSpots& spots);

}  // namespace rocprofd::analysis
