// Decides on which track each of a capture's events is drawn, and hands the tracks and slices to a
// format's TimelineWriter. It runs on the export's thread, one process at a time.
#pragma once

#include <span>
#include <vector>

#include "client/export/timeline.h"

namespace rocprofd::exporters {

// What a GPU's tracks stand for. Work on no stream is always drawn by queue.
enum class Grouping { kByStream, kByQueue };

absl::Status LayOutTimeline(CaptureView& view, std::span<const Process* const> processes,
                            Style style, Grouping grouping, TimelineWriter& writer);
std::vector<const Process*> AllProcesses(const CaptureView& view);

}  // namespace rocprofd::exporters
