// Opens the file that a command writes a capture to.
#pragma once

#include <memory>
#include <string>

#include "client/output/staged_file.h"

namespace rocprofd::cli {

// Refuses a stream on which the capture would be lost, and keeps our prints out of one that is
// standard output.
absl::StatusOr<std::unique_ptr<output::StagedFile>> OpenCaptureFile(const std::string& path);

}  // namespace rocprofd::cli
