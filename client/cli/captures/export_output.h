// Puts an export where the user wants it.
#pragma once

#include <string>

#include "client/export/formats.h"

namespace rocprofd::cli {

// Returns the name that it has taken, and tells the user if that is not `name`. A failure or a
// signal leaves what was there before.
absl::StatusOr<std::string> WriteExport(analysis::CaptureView& view,
                                        const exporters::Format& format, const std::string& name);

}  // namespace rocprofd::cli
