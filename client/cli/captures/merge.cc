#include "client/cli/captures/merge.h"

#include <fmt/core.h>

#include <filesystem>

#include "base/files.h"
#include "base/text.h"
#include "client/cli/capture_file.h"
#include "client/cli/captures/export_output.h"
#include "client/cli/output.h"
#include "client/merge/merged_files.h"

namespace rocprofd::cli {

Outcome RunMerge(const MergeRequest& request, const Globals& globals) {
  for (const std::string& path : request.paths) {
    if (std::error_code absent; std::filesystem::equivalent(path, request.output, absent))
      return absl::InvalidArgumentError(request.output +
                                        " is one of the inputs; choose another -o");
  }
  ASSIGN_OR_RETURN(const auto file, OpenCaptureFile(request.output));
  Interrupts interrupts;
  RETURN_IF_ERROR(file->Begin());
  RemoveOnSignal(interrupts, file->draft_path());
  uint64_t size = 0;
  auto write = [&](std::string_view bytes) {
    size += bytes.size();
    return WithContext(WriteAll(file->fd(), bytes), file->name());
  };
  ASSIGN_OR_RETURN(const merge::MergedFiles merged, merge::MergeFiles(request.paths, write));
  RETURN_IF_ERROR(
      file->Publish(merged.events != 0 ? output::Contents::kWhole : output::Contents::kEmpty));
  SayIfRenamed(*file);

  if (globals.json) PrintJson(merged.session);
  Say(fmt::format("wrote {} ({}) with {} from {}", file->name(), FormatSize(size),
                  Counted(merged.events, "record"), Counted(request.paths.size(), "capture")));
  if (merged.session.nodes_size() > 1) {
    Say(fmt::format("the times of its {} nodes agree as well as their wall clocks did",
                    merged.session.nodes_size()));
  }
  return SayCompleteness(merged.session.completeness(), merged.events);
}

}  // namespace rocprofd::cli
