// The details of scratch memory and of the driver's events, as every format shows them. They run on
// the export's thread.
#pragma once

#include <string>

#include "client/export/annotations.h"

namespace rocprofd::exporters {

// Returns words such as "write migrated".
std::string FlagsOf(const rocprofd_driver_event_t& event);
// Returns a word that needs no escapes.
std::string CauseOf(const rocprofd_driver_event_t& event);

// `record` is of one of analysis::kStallKinds.
void AnnotateStall(CaptureView& view, const Process& process, const rocprofd_record_t& record,
                   Annotations& out);
// Returns the GPU that the stall held up.
uint32_t GpuIdOfStall(const rocprofd_record_t& record);

}  // namespace rocprofd::exporters
