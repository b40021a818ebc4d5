// The formats that a capture can be exported in, and how each one's files are known again.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "client/analysis/capture_view.h"
#include "client/output/staged_file.h"

namespace rocprofd::exporters {

// A format is one file or a folder. One that can be either has both writers.
struct Format {
  std::string_view name;
  output::FileKind kind;
  absl::Status (*write_file)(analysis::CaptureView&, const output::StagedFile&) = nullptr;
  absl::Status (*write_folder)(analysis::CaptureView&, const std::string& directory) = nullptr;
  // Only a format that can have a track for each queue, in place of each stream, has this writer.
  absl::Status (*write_file_by_queue)(analysis::CaptureView&, const output::StagedFile&) = nullptr;
  bool needs_path = false;
  // Whether the writer gives DATA_LOSS for what the capture lacks, having written the rest.
  bool writes_despite_loss = false;
  // Returns a sentence on what this machine could not write into a folder, or "".
  std::string (*caveat)() = nullptr;
};

std::span<const Format> AllFormats();

}  // namespace rocprofd::exporters
