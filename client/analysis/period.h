// Finds the step of a program that marks none, as the period of its sequence of kernels.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "client/analysis/name_table.h"

namespace rocprofd::analysis {

// A pattern must recur kLeastSteps times to count as a step, and is preferred from kManySteps on.
inline constexpr size_t kLeastSteps = 3;
inline constexpr size_t kManySteps = 8;

// One dispatch, in the order of submission.
struct Launch {
  NameId name = 0;
  NameId previous_name = 0;
  uint32_t shape = 0;  // A hash.
  // Whether all earlier kernels had ended, so that the host may have waited for them.
  bool found_gpu_idle = false;
  uint64_t since_previous_ns = 0;
};

// What happens once in every step.
struct Period {
  // A kernel that runs many times in a step may still have a certain shape only once, or follow a
  // certain kernel or a wait of the host's only once.
  enum class Feature { kName, kShape, kPair, kHostWait };

  Feature feature;
  Launch example;
  size_t kernels;  // How many kernels most steps have.
  // The host counts as having waited if the GPU is idle and it has launched nothing for this long.
  uint64_t host_wait_ns;

  // `so_far` is the number of kernels in the present step, or 0 before the first.
  bool BeginsStep(const Launch& launch, uint64_t so_far) const;
};

// A sequence has several periods: a layer's, a step's, a request's. The step is the shortest period
// in which the host waits each time, or else the longest that recurs often.
std::optional<Period> FindPeriod(std::span<const Launch> launches);

}  // namespace rocprofd::analysis
