// Adds up what a capture's instructions cost, for `annotate` and the HTML page.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <map>
#include <string>
#include <vector>

#include "client/analysis/labels.h"
#include "client/pc_sampling/samples.h"

namespace rocprofd::analysis {

// What some instructions cost, as either PC samples or a thread trace measured it.
struct Cost {
  Cost& operator+=(const Cost& other);
  // What things are ranked by.
  uint64_t weight() const { return samples + latency_cycles; }
  // Returns the commonest reason for a stall, as in "62.5% WAITCNT", or "".
  std::string MainStall() const;

  uint64_t samples = 0;
  std::map<std::string_view, uint64_t> stalls;  // By reason; only from stochastic samples.

  uint64_t hits = 0;
  uint64_t latency_cycles = 0;  // With the stalls.
  uint64_t stall_cycles = 0;
  uint64_t idle_cycles = 0;  // Since the wave's previous instruction.
};

using InstructionCosts = absl::flat_hash_map<const Location*, Cost>;

// The whole cost, and that of each kernel, source line and instruction. Each list has the costliest
// first.
struct HotSpots : Cost {
  struct Spot : Cost {
    const Location* location = nullptr;  // For a line, any of its instructions.
  };
  struct Kernel : Cost {
    bool has_lines() const { return lines.size() > 1 || !lines[0].location->file.empty(); }

    const capture::Kernel* function = nullptr;
    std::vector<Spot> instructions;
    std::vector<Spot> lines;
  };

  // Both count samples or, in a thread trace, the instructions that waves executed.
  uint64_t outside_known_code = 0;
  uint64_t without_dispatch = 0;
  std::map<uint32_t, uint64_t> samples_by_xcc;
  std::vector<Kernel> kernels;
};

// Fills in the whole cost and the kernels.
void RankKernels(const InstructionCosts& costs, HotSpots& spots);

// Adds up the PC samples. The result points into `symbolizer`.
absl::StatusOr<HotSpots> FindHotSpots(CaptureView& view, Symbolizer& symbolizer);

Labels LabelKernels(const HotSpots& spots);

}  // namespace rocprofd::analysis
