// Decides where one process's steps begin: at its markers, else at its launches of graphs, else by
// the period of its kernels. Whoever counts the steps owns one, on its own thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <optional>
#include <string>

#include "client/analysis/capture_view.h"
#include "client/analysis/period.h"

namespace rocprofd::analysis {

enum class StepSource { kMarkers, kGraphs, kPeriod, kKernel };

// The sources' names are part of the output formats.
std::string_view NameOf(StepSource source);

// Turns a process's dispatches, in the order of submission and with their details, into launches.
class LaunchSequence {
 public:
  Launch Next(const rocprofd_dispatch_t& dispatch, NameId name);
  // Whether the dispatch is the first of a launch of a graph.
  bool BeginsGraph(const rocprofd_dispatch_t& dispatch);

 private:
  NameId name_ = UINT32_MAX;
  uint64_t submit_ns_ = 0;
  uint64_t end_ns_ = 0;
  absl::flat_hash_map<uint32_t, uint64_t> last_launch_of_graph_;
};

struct StepRule {
  StepSource source;
  // The markers' text with '#' for its numbers, or the name of the kernel that begins a step.
  std::string name;
  // Exactly one of the two functions is set, unless the source is graphs.
  std::function<bool(const rocprofd_record_t& marker)> is_step_marker;
  std::function<bool(const Launch& launch, uint64_t kernels_so_far)> begins_step;
};

// Looks at a bounded part of the process's records, near their end, where start-up is over. If
// `wanted` is given, steps begin at the markers that match it, or else at the kernels that do.
absl::StatusOr<std::optional<StepRule>> FindStepRule(CaptureView& view, const Process& process,
                                                     const re2::RE2* wanted);

}  // namespace rocprofd::analysis
