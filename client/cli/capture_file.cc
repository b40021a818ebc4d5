#include "client/cli/capture_file.h"

#include <fmt/core.h>

#include "base/files.h"
#include "capture/block.h"
#include "client/cli/output.h"

namespace rocprofd::cli {
namespace {

bool IsCapture(int fd) {
  return capture::CheckFileHeader(output::BeginningOf(fd, capture::kFileHeaderBytes)).ok();
}

// A damaged capture is taken to have events, so that an empty one never replaces it.
bool HasEvents(int fd) {
  for (uint64_t position = capture::kFileHeaderBytes;;) {
    char bytes[sizeof(capture::BlockHeader)];
    const absl::StatusOr<size_t> got = ReadAt(fd, position, bytes);
    if (got.ok() && *got < sizeof bytes) return false;
    const auto header = capture::ParseBlockHeader({bytes, got.value_or(0)});
    if (!header.ok() || abi::IsEventKind(header->type)) return true;
    position += header->block_size();
  }
}

constexpr output::FileKind kCapture{"a capture", ".rocap", IsCapture, HasEvents};

}  // namespace

absl::StatusOr<std::unique_ptr<output::StagedFile>> OpenCaptureFile(const std::string& path) {
  ASSIGN_OR_RETURN(auto file, output::StagedFile::Open(path, kCapture));
  if (file->is_stream() && (isatty(file->fd()) || file->SharesStreamWith(STDERR_FILENO))) {
    return absl::InvalidArgumentError(
        fmt::format("{} is {}, where a capture would be lost; give a file or a pipe of its own",
                    file->name(), isatty(file->fd()) ? "a terminal" : "also standard error"));
  }
  KeepPrintsOutOf(*file);
  return file;
}

}  // namespace rocprofd::cli
