#include "client/cli/sessions/destination.h"

#include <absl/cleanup/cleanup.h>
#include <absl/time/clock.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "client/cli/captures/capture_actions.h"
#include "client/cli/captures/export_output.h"
#include "client/cli/output.h"

namespace rocprofd::cli {
namespace {

using output::Path;

constexpr std::string_view kExtension = ".rocap";

// The report goes to standard error, so that the command's own output is as it would be without us.
absl::Status ReportOnStandardError(const std::string& path) {
  std::fflush(stdout);
  const UniqueFd original(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0));
  if (!original || dup2(STDERR_FILENO, STDOUT_FILENO) < 0) return ErrnoStatus("cannot print");
  const absl::Cleanup restore = [&] {
    std::fflush(stdout);
    dup2(original.get(), STDOUT_FILENO);
  };
  return RunReport({.path = path}, {}).status();
}

}  // namespace

absl::StatusOr<std::unique_ptr<Destination>> Destination::Open(
    const OutputOptions& options, const std::vector<std::string>& command) {
  std::unique_ptr<Destination> destination(new Destination(
      options, {command, getpid(), static_cast<uint64_t>(absl::GetCurrentTimeNanos())}));
  RETURN_IF_ERROR(destination->OpenCapture(destination->launch_));
  if (destination->capture().is_stream() && (options.stats || !options.formats.empty())) {
    return absl::InvalidArgumentError(
        "--stats and --output-format read the capture back, so -o must be a file");
  }
  return destination;
}

Destination::~Destination() {
  capture_.reset();
  for (auto folder = made_folders_.rbegin(); folder != made_folders_.rend(); ++folder)
    rmdir(folder->c_str());
}

void Destination::OnCommandStarted(pid_t pid) {
  output::Launch launch = launch_;
  launch.pid = pid;
  if (const absl::Status opened = OpenCapture(launch); !opened.ok())
    Say(fmt::format("{}, so the output is {} instead", MessageOf(opened), capture_->name()));
}

// The exports have rocprofv3's names, which scripts look for.
absl::StatusOr<Destination::Names> Destination::NamesFor(const output::Launch& launch) const {
  auto in_directory = [&](const std::string& name) -> absl::StatusOr<Path> {
    ASSIGN_OR_RETURN(const Path directory, output::FillPlaceholders(options_.directory, launch));
    ASSIGN_OR_RETURN(const Path file, output::FillPlaceholders(name, launch));
    return directory / file;
  };
  Names names;
  ASSIGN_OR_RETURN(names.capture, in_directory(options_.name.value_or("%hostname%-%pid%.rocap")));
  ASSIGN_OR_RETURN(names.prefix, in_directory(options_.name.value_or("%hostname%/%pid%")));
  if (!options_.name || (options_.directory.empty() && options_.formats.empty())) return names;
  if (*options_.name == "-" || !names.prefix.has_filename() ||
      names.prefix.string().starts_with("/dev/std") || names.prefix == "/dev/null") {
    return absl::InvalidArgumentError(
        "with -d or --output-format, -o is what the names of files begin with");
  }
  if (names.prefix.extension() == kExtension) {
    names.prefix.replace_extension();
  } else {
    names.capture += kExtension;
  }
  return names;
}

absl::Status Destination::OpenCapture(const output::Launch& launch) {
  ASSIGN_OR_RETURN(Names names, NamesFor(launch));
  if (names.capture != names_.capture || !capture_) {
    // A folder that is missing from a plain -o is more likely a slip than a wish.
    if (!options_.formats.empty() || names.capture != options_.name.value_or(""))
      RETURN_IF_ERROR(MakeFolderOf(names.capture));
    ASSIGN_OR_RETURN(capture_, CaptureOutput::Open(names.capture));
  }
  names_ = std::move(names);
  return absl::OkStatus();
}

absl::Status Destination::MakeFolderOf(const Path& file) {
  Path folder;
  for (const Path& part : file.parent_path()) {
    folder /= part;
    if (mkdir(folder.c_str(), 0777) == 0) {
      // Other ranks may be about to use a folder that is not this process's own.
      if (part.string().find(std::to_string(getpid())) != std::string::npos ||
          !made_folders_.empty()) {
        made_folders_.push_back(folder);
      }
    } else if (const int error = errno; !output::VersionOf(folder)) {
      return absl::ErrnoToStatus(error, "cannot create the folder " + folder.string());
    }
  }
  return absl::OkStatus();
}

Outcome Destination::Finish(Outcome recorded) {
  if (!capture_->has_whole_events()) return recorded;
  absl::Status first_failure;
  std::set<std::string> done;
  for (const std::string& format : options_.formats) {
    if (done.insert(format).second) first_failure.Update(Export(format));
  }
  if (options_.stats) first_failure.Update(ReportOnStandardError(capture_->name()));
  if (first_failure.ok()) return recorded;
  Say(MessageOf(first_failure));
  return recorded.ok() && *recorded == kExitDone ? kExitFailed : recorded;
}

absl::Status Destination::Export(const std::string& format_name) {
  const std::span<const exporters::Format> formats = exporters::AllFormats();
  const exporters::Format& format =
      *std::ranges::find(formats, format_name, &exporters::Format::name);
  ASSIGN_OR_RETURN(const auto view, analysis::CaptureView::Open(capture_->name()));
  RETURN_IF_ERROR(MakeFolderOf(names_.prefix));
  const std::string stem = names_.prefix.filename();
  // A folder's files begin with their process's label, which one process does not need.
  auto rename = [&](const std::string& file) {
    if (!options_.name || format.name != "csv") return file;
    const auto& processes = view->processes();
    const auto is_in_use = [](const analysis::Process& process) { return process.kinds != 0; };
    const auto only = std::ranges::find_if(processes, is_in_use);
    const bool drops_label =
        std::ranges::count_if(processes, is_in_use) == 1 && file.starts_with(only->label + "_");
    return stem + "_" + file.substr(drops_label ? only->label.size() + 1 : 0);
  };
  const std::string name =
      format.write_file != nullptr
          ? fmt::format("{}_results{}", names_.prefix.string(), format.kind.extension)
          : output::FolderOf(names_.prefix).string();
  ASSIGN_OR_RETURN(const Exported written, WriteExport(*view, format, name, rename));
  Say(format.write_file != nullptr
          ? "wrote " + written.name
          : fmt::format("wrote {} files in {}", format.name, written.name));
  return absl::OkStatus();
}

}  // namespace rocprofd::cli
