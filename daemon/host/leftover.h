// What stays in a GPU if whoever set it is killed, since the driver does not undo it. The daemon
// notes it in a file beforehand, and rocprofd-cleanup reads that.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/status.h"

namespace rocprofd::daemon {

// rocprofd-cleanup gets the note as this descriptor, since its folder may be removed first.
inline constexpr int kNoteDescriptor = 3;
inline constexpr unsigned kCleanupDeadlineSeconds = 20;

struct Leftover {
  enum class Kind { kThreadTrace, kGfxoffHold, kSelectedBank, kCounters };

  Kind kind = Kind::kThreadTrace;

  // Of a thread trace or counters, as the driver's topology has them.
  uint32_t gpu_id = 0;
  uint32_t pci_domain = 0;
  uint32_t location_id = 0;
  uint32_t gfx_target_version = 0;
  bool has_counters = false;

  // Of the others: the driver's file through which it was set.
  uint64_t inode = 0;  // Only of a hold. A reload of the driver gives the file another.
  std::string path;
};

absl::Status WriteNote(int fd, const Leftover& leftover);
// Nothing if the note is empty, or of an earlier boot.
absl::StatusOr<std::optional<Leftover>> ReadNote(int fd);
// Safe in a signal handler.
bool EraseNote(int fd);

}  // namespace rocprofd::daemon
