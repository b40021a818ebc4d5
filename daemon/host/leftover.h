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

  // A thread trace or counters name their GPU as the driver's topology does.
  uint32_t gpu_id = 0;
  uint32_t pci_domain = 0;
  uint32_t location_id = 0;
  uint32_t gfx_target_version = 0;
  bool has_counters = false;

  // The other kinds name the driver's file through which they were set.
  // Only a GFXOFF hold has an inode. A reload of the driver gives the file another.
  uint64_t inode = 0;
  std::string path;
};

absl::Status WriteNote(int fd, const Leftover& leftover);
// Returns nothing if the note is empty, or of an earlier boot.
absl::StatusOr<std::optional<Leftover>> ReadNote(int fd);
// It is safe to call this in a signal handler.
bool EraseNote(int fd);

}  // namespace rocprofd::daemon
