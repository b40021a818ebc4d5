// `rocprofctl att inspect`, which counts the tokens and waves of thread traces.
#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "client/cli/command.h"
#include "client/thread_trace/inspection.h"

namespace rocprofd::cli {

// Each path is a capture, a raw .att file or a folder of those.
Outcome RunAttInspect(const std::vector<std::string>& paths, const Globals& globals);

// The keys never change, and docs/thread-trace.md lists them.
nlohmann::ordered_json InspectionJson(const thread_trace::Inspection& inspection);

}  // namespace rocprofd::cli
