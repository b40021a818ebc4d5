#include "client/merge/clock_offset.h"

#include <algorithm>
#include <numeric>

#include "rocprofd/abi/clock.h"

namespace rocprofd::merge {
namespace {

constexpr int kRoundTrips = 8;
// Only the wall clock spans a restart, and a hardware clock keeps it to the second.
constexpr uint64_t kRestartErrorNs = kSecond;

uint64_t Distance(int64_t a, int64_t b) {
  return static_cast<uint64_t>(std::max(a, b)) - static_cast<uint64_t>(std::min(a, b));
}

ClockOffset Compare(const ClockReading& node, const ClockReading& reference) {
  const uint64_t between_ns = reference.our_ns - node.our_ns;
  return {static_cast<int64_t>(reference.node.boottime_ns() - between_ns - node.node.boottime_ns()),
          node.error_ns + reference.error_ns +
              Distance(reference.our_ns, node.our_ns) / kNsPerNsOfDrift};
}

}  // namespace

absl::StatusOr<ClockReading> ReadClock(client::Connection& daemon) {
  ClockReading best{.boot_id = daemon.node().boot_id(), .error_ns = UINT64_MAX};
  for (int trip = 0; trip < kRoundTrips; ++trip) {
    const uint64_t sent_ns = abi::BoottimeNs();
    ASSIGN_OR_RETURN(const v1::ClockPair shown, daemon.ReadClock());
    const uint64_t half_ns = (abi::BoottimeNs() - sent_ns + 1) / 2;
    if (half_ns >= best.error_ns) continue;
    best.node = shown;
    best.our_ns = sent_ns + half_ns;
    best.error_ns = half_ns;
  }
  return best;
}

ClockReading OnBootOf(const v1::Node& then, ClockReading reading) {
  if (reading.boot_id == then.boot_id()) return reading;
  reading.boot_id = then.boot_id();
  reading.node.set_boottime_ns(then.clock().boottime_ns() + reading.node.unix_ns() -
                               then.clock().unix_ns());
  reading.error_ns += kRestartErrorNs;
  return reading;
}

ClockOffset CompareClocks(const ClockHistory& node, const ClockHistory& reference,
                          const capture::TimeSpan& span) {
  const ClockOffset first = Compare(node.first, reference.first);
  const ClockOffset last = Compare(node.last, reference.last);
  const uint64_t first_ns = node.first.node.boottime_ns(), last_ns = node.last.node.boottime_ns();
  const uint64_t unmeasured_ns = std::max(first_ns - std::min(first_ns, span.first_ns),
                                          std::max(last_ns, span.last_ns) - last_ns);
  return {std::midpoint(first.offset_ns, last.offset_ns),
          (Distance(first.offset_ns, last.offset_ns) + 1) / 2 +
              std::max(first.error_ns, last.error_ns) + unmeasured_ns / kNsPerNsOfDrift};
}

}  // namespace rocprofd::merge
