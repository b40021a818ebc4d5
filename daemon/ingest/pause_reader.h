// Follows the log of a program's pauses in its shared memory. The Producer owns it, on the event
// loop's thread.
#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <optional>

#include "daemon/ingest/agent_clock.h"
#include "daemon/runtime/clock.h"
#include "rocprofd/abi/shared_memory.h"

namespace rocprofd::daemon {

// A pause lasts from roctxProfilerPause to roctxProfilerResume.
struct Pause {
  uint32_t id = 0;
  uint64_t from_ns = 0;
  uint64_t until_ns = kNever;   // It stays kNever while the pause lasts.
  bool follows_missed = false;  // Changes just before it were overwritten unread.
};

class PauseReader {
 public:
  // Visits each pause that has begun or ended since the last call, in order. If the program has
  // outrun the reader, those that were overwritten are passed over, so their records are kept.
  void Read(const abi::PauseLog& log_untrusted, const AgentClock& clock,
            absl::FunctionRef<void(const Pause&)> visit);

  // The pause that the program is in, as of the last Read().
  const std::optional<Pause>& current() const { return current_; }

 private:
  uint64_t next_change_ = 0;
  bool has_missed_ = false;
  std::optional<Pause> current_;
};

}  // namespace rocprofd::daemon
