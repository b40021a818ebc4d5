// Writes a capture in other tools' formats. docs/exports.md describes each.
#pragma once

#include <string>

#include "client/analysis/capture_view.h"
#include "client/output/staged_file.h"

namespace rocprofd::exporters {

using analysis::CaptureView;
using analysis::Process;

// The writers of folders need `directory` to exist. WriteAtt() gives DATA_LOSS if it has written
// all but some code objects, or all but what the decoder could not follow.
absl::Status WriteAtt(CaptureView& view, const std::string& directory);
// Says why WriteAtt() cannot write decoded folders here, or returns "" if it can.
std::string WhyAttIsRaw();
absl::Status WriteCsv(CaptureView& view, const std::string& directory);
absl::Status WriteChromeByRank(CaptureView& view, const std::string& directory);

absl::Status WritePerfetto(CaptureView& view, const output::StagedFile& staged);
absl::Status WritePerfettoByQueue(CaptureView& view, const output::StagedFile& staged);
absl::Status WriteChrome(CaptureView& view, const output::StagedFile& staged);
// SQLite opens a file by its path, so the staged file must have been begun with one.
absl::Status WriteRocpd(CaptureView& view, const output::StagedFile& staged);
absl::Status WriteHtml(CaptureView& view, const output::StagedFile& staged);
absl::Status WritePprof(CaptureView& view, const output::StagedFile& staged);

}  // namespace rocprofd::exporters
