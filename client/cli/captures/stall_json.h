// The report's JSON of GPU faults, scratch memory and the driver's events.
#pragma once

#include "client/analysis/stalls.h"
#include "client/cli/json.h"

namespace rocprofd::cli {

void AddStallsJson(const analysis::CaptureView& view, const analysis::Stalls& stalls, Json& report);

}  // namespace rocprofd::cli
