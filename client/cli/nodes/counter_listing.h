// `rocprofctl counters`: the hardware counters and metrics that --pmc takes.
#pragma once

#include <string>
#include <vector>

#include "client/cli/command.h"

namespace rocprofd::cli {

struct CounterListingOptions {
  // The node's, or one architecture, which needs no daemon.
  std::vector<std::string> gpus;
  // It lists only what has one of these in its name or description, and then with formulas.
  std::vector<std::string> words;
};

Outcome ListCounters(const Globals& globals, const CounterListingOptions& options);

}  // namespace rocprofd::cli
