// The parts of the HTML report that show what went on inside kernels.
#pragma once

#include "client/analysis/capture_view.h"
#include "client/export/html_page.h"
#include "client/thread_trace/inspection.h"

namespace rocprofd::exporters {

// The first adds nothing unless the capture has PC samples, and the second unless it has thread
// traces.
absl::Status AddHotInstructions(analysis::CaptureView& view, HtmlPage& page);
void AddOccupancy(const thread_trace::Inspection& inspection, HtmlPage& page);

}  // namespace rocprofd::exporters
