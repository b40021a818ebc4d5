// `rocprofctl counters`: the hardware counters and metrics that --pmc takes.
#pragma once

#include <string>
#include <vector>

#include "client/cli/command.h"

namespace rocprofd::cli {

struct CounterListingOptions {
  // GPUs of the node, or else one architecture, which needs no daemon.
  std::vector<std::string> gpus;
  // If there are words, only counters with one in their name or description are listed, in full.
  std::vector<std::string> words;
};

Outcome ListCounters(const Globals& globals, const CounterListingOptions& options);

}  // namespace rocprofd::cli
