#include "daemon/host/leftover.h"

#include <fmt/core.h>
#include <unistd.h>

#include <sstream>

#include "base/files.h"
#include "daemon/host/boot_id.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxNoteBytes = 1024;

}  // namespace

absl::Status WriteNote(int fd, const Leftover& leftover) {
  return WriteAll(
      fd, fmt::format("{} {} {} {} {} {} {:d} {} {}\n", BootId(), static_cast<int>(leftover.kind),
                      leftover.gpu_id, leftover.pci_domain, leftover.location_id,
                      leftover.gfx_target_version, leftover.has_counters, leftover.inode,
                      leftover.path));
}

absl::StatusOr<std::optional<Leftover>> ReadNote(int fd) {
  std::string text(kMaxNoteBytes, '\0');
  ASSIGN_OR_RETURN(const size_t size, ReadAt(fd, 0, text));
  text.resize(size);
  std::istringstream words(text);
  if (std::string boot; !(words >> boot) || boot != BootId()) return std::nullopt;
  Leftover leftover;
  unsigned kind = 0;
  words >> kind >> leftover.gpu_id >> leftover.pci_domain >> leftover.location_id >>
      leftover.gfx_target_version >> leftover.has_counters >> leftover.inode;
  if (!words || !text.ends_with('\n') || kind > static_cast<unsigned>(Leftover::Kind::kCounters)) {
    return absl::DataLossError("the note is damaged, or of another release");
  }
  leftover.kind = static_cast<Leftover::Kind>(kind);
  words >> leftover.path;
  return leftover;
}

bool EraseNote(int fd) { return ftruncate(fd, 0) == 0; }

}  // namespace rocprofd::daemon
