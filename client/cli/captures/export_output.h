// Puts an export where the user wants it.
#pragma once

#include <functional>
#include <string>

#include "client/cli/interrupts.h"
#include "client/export/formats.h"

namespace rocprofd::cli {

// Gives each file of a format that is a folder another name.
using Rename = std::function<std::string(const std::string&)>;

// From now on a signal removes `draft`, and ends the process.
void RemoveOnSignal(Interrupts& interrupts, const output::Path& draft);

// Returns the name that it has taken, and tells the user if that is not `name`. A failure or a
// signal leaves what was there before.
absl::StatusOr<std::string> WriteExport(analysis::CaptureView& view,
                                        const exporters::Format& format, const std::string& name,
                                        const Rename& rename = nullptr);

}  // namespace rocprofd::cli
