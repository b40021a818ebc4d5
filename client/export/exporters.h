// Writes a capture in other tools' formats. docs/exports.md describes each.
#pragma once

#include <string>

#include "client/analysis/capture_view.h"

namespace rocprofd::exporters {

using analysis::CaptureView;
using analysis::Process;

absl::Status WriteAtt(CaptureView& view, const std::string& directory);
absl::Status WriteCsv(CaptureView& view, const std::string& directory);
absl::Status WritePerfetto(CaptureView& view, const std::string& path);
absl::Status WriteChrome(CaptureView& view, const std::string& path);
absl::Status WriteRocpd(CaptureView& view, const std::string& path);
absl::Status WriteHtml(CaptureView& view, const std::string& path);

}  // namespace rocprofd::exporters
