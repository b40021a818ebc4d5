// A way to read one GPU's wave registers. None halts or commands a wave. Any call may block for as
// long as the GPU or its driver does. That GPU's sampler owns it, on its own thread.
#pragma once

#include <array>
#include <memory>
#include <string>

#include "daemon/sources/pc_sampling/wave_layout.h"

namespace rocprofd::daemon {

class WaveSource {
 public:
  using PasidTable = std::array<uint32_t, kVmids>;

  virtual ~WaveSource() = default;

  virtual absl::StatusOr<std::optional<Wave>> ReadSlot(const WaveSlot& slot) = 0;
  // Returns the table as the registers hold it; see WaveLayout::PasidIn().
  virtual absl::StatusOr<PasidTable> ReadPasidTable() = 0;
};

// Each checks whether a source could be opened. The checks never touch the GPU, so a hung one
// cannot hold them up. Their errors say what the operator can do.
absl::Status CheckDebugfsSource(const WaveLayout& layout);
absl::Status CheckBarSource(const WaveLayout& layout);

// What a source would leave in the GPU if the daemon were killed is noted in `state_dir`, for a
// Cleanup.
absl::StatusOr<std::unique_ptr<WaveSource>> OpenDebugfsSource(const WaveLayout& layout,
                                                              const std::string& state_dir);
absl::StatusOr<std::unique_ptr<WaveSource>> OpenBarSource(const WaveLayout& layout,
                                                          const std::string& state_dir);

// Both sources are closed to a locked-down kernel.
absl::Status CheckNotLockedDown();

}  // namespace rocprofd::daemon
