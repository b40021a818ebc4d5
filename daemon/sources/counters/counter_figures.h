// What monitoring has lately counted on one GPU. It is a plain value, for any thread.
#pragma once

#include <optional>

namespace rocprofd::daemon {

// A figure is absent until each of its counters has had a turn, and while a session has the GPU.
struct CounterFigures {
  bool is_counting = false;
  std::optional<double> flops_per_second;
  std::optional<double> read_bytes_per_second;
  std::optional<double> written_bytes_per_second;
  std::optional<double> occupancy;  // From 0 to 1, while the GPU is busy.
};

}  // namespace rocprofd::daemon
