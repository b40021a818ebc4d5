#include "client/cli/captures/export_output.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <set>

#include "base/files.h"
#include "client/cli/output.h"
#include "client/output/staged_folder.h"

namespace rocprofd::cli {
namespace {

using analysis::CaptureView;
using exporters::Format;

// Replaces the draft's path in an error with the name that the user gave.
absl::Status InTermsOf(const std::string& name, const output::Path& draft,
                       const absl::Status& status) {
  if (status.ok() || draft.empty()) return status;
  return {status.code(), absl::StrReplaceAll(status.message(), {{draft.string(), name}})};
}

output::Contents ContentsOf(const CaptureView& view) {
  return view.found_events() ? output::Contents::kWhole : output::Contents::kEmpty;
}

size_t CountRanks(const CaptureView& view) {
  std::set<uint32_t> ranks;
  for (const analysis::Process& process : view.processes()) {
    if (process.info().has_rank()) ranks.insert(process.info().rank());
  }
  return ranks.size();
}

absl::StatusOr<Exported> WriteFile(CaptureView& view, const Format& format,
                                   const std::string& name) {
  ASSIGN_OR_RETURN(const auto file, output::StagedFile::Open(name, format.kind));
  KeepPrintsOutOf(*file);
  Interrupts interrupts;
  RETURN_IF_ERROR(file->Begin(format.needs_path));
  RemoveOnSignal(interrupts, file->draft_path());
  RETURN_IF_ERROR(InTermsOf(name, file->draft_path(), format.write_file(view, *file)));
  RETURN_IF_ERROR(file->Publish(ContentsOf(view)));
  SayIfRenamed(*file);
  return Exported{file->name()};
}

absl::Status RenameAll(const output::Path& folder, const Rename& rename) {
  ASSIGN_OR_RETURN(const std::vector<std::string> files, ListDirectory(folder));
  for (const std::string& file : files) {
    const std::string name = rename(file);
    const int error = name == file ? 0 : output::RenameUnlessTaken(folder / file, folder / name);
    if (error != 0) return absl::ErrnoToStatus(error, "cannot write " + name);
  }
  return absl::OkStatus();
}

absl::StatusOr<Exported> WriteFolder(CaptureView& view, const Format& format,
                                     const std::string& name, const Rename& rename) {
  Interrupts interrupts;
  ASSIGN_OR_RETURN(const auto folder, output::StagedFolder::Open(name));
  RemoveOnSignal(interrupts, folder->draft_path());
  const absl::Status written =
      InTermsOf(name, folder->draft_path(), format.write_folder(view, folder->draft_path()));
  if (!format.writes_despite_loss || !absl::IsDataLoss(written)) RETURN_IF_ERROR(written);
  if (rename) RETURN_IF_ERROR(RenameAll(folder->draft_path(), rename));
  RETURN_IF_ERROR(folder->Publish(format.kind, ContentsOf(view), SayIfRenamed));
  if (const std::string caveat = format.caveat ? format.caveat() : ""; !caveat.empty()) Say(caveat);
  if (!written.ok()) Say("incomplete: " + MessageOf(written));
  return Exported{name, written.ok()};
}

}  // namespace

void RemoveOnSignal(Interrupts& interrupts, const output::Path& draft) {
  interrupts.Handle([&interrupts, draft](const siginfo_t& signal) {
    std::error_code harmless;
    std::filesystem::remove_all(draft, harmless);
    interrupts.DieOf(signal);
  });
}

absl::StatusOr<Exported> WriteExport(CaptureView& view, const Format& format,
                                     const std::string& name, const Rename& rename) {
  if (format.write_file == nullptr) return WriteFolder(view, format, name, rename);
  if (format.write_folder == nullptr) return WriteFile(view, format, name);
  if (std::error_code absent; name.ends_with('/') || std::filesystem::is_directory(name, absent)) {
    return WriteFolder(view, format, name, rename);
  }
  ASSIGN_OR_RETURN(Exported written, WriteFile(view, format, name));
  if (const size_t ranks = CountRanks(view); ranks > 1) {
    Say(
        fmt::format("this one file has {} ranks; TraceLens and HolisticTraceAnalysis need a file "
                    "for each, which `-o FOLDER/` writes",
                    ranks));
  }
  return written;
}

}  // namespace rocprofd::cli
