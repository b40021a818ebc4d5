// Records as messages of the gRPC API, on any thread.
#pragma once

#include "capture/process_catalog.h"
#include "rocprofd/v1/records.pb.h"

namespace rocprofd::daemon {

// Fills in the message by its fields' names, so that a new kind needs no code here.
void ToMessage(const rocprofd_record_t& record, const capture::ProcessCatalog& catalog,
               v1::Record& message);

}  // namespace rocprofd::daemon
