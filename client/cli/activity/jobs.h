// `rocprofctl jobs`: who has held GPUs, and how well they have used them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "client/cli/command.h"

namespace rocprofd::cli {

struct JobsOptions {
  std::optional<std::string> since;
  std::string job;
  std::string pod;
  std::optional<uint32_t> limit;
};

Outcome ListJobs(const Globals& globals, const JobsOptions& options);

}  // namespace rocprofd::cli
