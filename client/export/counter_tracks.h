// Turns a capture's hardware counts into the points of a timeline's counter tracks.
#pragma once

#include <absl/functional/function_ref.h>

#include <string>

#include "client/analysis/capture_view.h"

namespace rocprofd::exporters {

// A track is known by its GPU and its name. A dispatch's value lasts as long as its kernel, and a
// whole GPU's totals are per second.
using VisitTrackPoint = absl::FunctionRef<void(
    const v1::Gpu& gpu, const std::string& name_untrusted, uint64_t ns, double value)>;

// Calls `commit` after each pass, and stops if that fails.
absl::Status ForEachCounterPoint(analysis::CaptureView& view, VisitTrackPoint visit,
                                 absl::FunctionRef<absl::Status()> commit);

}  // namespace rocprofd::exporters
