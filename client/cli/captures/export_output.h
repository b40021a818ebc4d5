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

struct Exported {
  std::string name;
  bool is_complete = true;
};

// Tells the user if it has taken another name than `name`, or if something is missing. A failure or
// a signal leaves what was there before.
absl::StatusOr<Exported> WriteExport(analysis::CaptureView& view, const exporters::Format& format,
                                     const std::string& name, const Rename& rename = nullptr);

}  // namespace rocprofd::cli
