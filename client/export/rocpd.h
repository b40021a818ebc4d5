// Writes a capture's events as the rows of rocprofv3's SQLite format, for an export or a query.
#pragma once

#include "client/export/exporters.h"
#include "client/export/rocpd_schema.h"

namespace rocprofd::exporters {

// Adds every process and the events of these kinds to empty tables, and commits them.
absl::Status FillRocpd(CaptureView& view, abi::KindSet kinds, Database& database,
                       RocpdSchema& schema);

}  // namespace rocprofd::exporters
