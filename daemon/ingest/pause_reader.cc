#include "daemon/ingest/pause_reader.h"

#include <algorithm>
#include <utility>

namespace rocprofd::daemon {

void PauseReader::Read(const abi::PauseLog& log_untrusted, const AgentClock& clock,
                       absl::FunctionRef<void(const Pause&)> visit) {
  // The other half of the log is for the changes that the program makes meanwhile.
  constexpr uint64_t kMaxChanges = abi::PauseLog::kKept / 2;
  const uint64_t end = log_untrusted.changes.load(std::memory_order_acquire);
  if (end <= next_change_) return;
  auto finish = [&](uint64_t until_ns) {
    current_->until_ns = std::max(current_->from_ns, until_ns);
    visit(*current_);
    current_.reset();
  };
  if (end - next_change_ > kMaxChanges) {
    if (current_) finish(0);
    next_change_ = end - kMaxChanges;
    has_missed_ = true;
  }
  for (; next_change_ < end; ++next_change_) {
    const uint64_t ticks = log_untrusted.times[next_change_ % abi::PauseLog::kKept];
    // A pause of long ago is beyond the clock's map, and may seem to precede the boot.
    const uint64_t ns = std::max<int64_t>(static_cast<int64_t>(clock.ToNs(ticks)), 1);
    if (next_change_ % 2 == 1) {
      if (current_) finish(ns);
    } else if (ticks != 0) {
      current_ = {.id = static_cast<uint32_t>(next_change_ / 2 + 1),
                  .from_ns = ns,
                  .follows_missed = std::exchange(has_missed_, false)};
    }
  }
  if (current_) visit(*current_);
}

}  // namespace rocprofd::daemon
