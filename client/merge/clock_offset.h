// Compares the clocks of nodes, each through our own.
#pragma once

#include <cstdint>
#include <string>

#include "capture/time_span.h"
#include "client/connection/connection.h"

namespace rocprofd::merge {

// How fast two nodes' clocks are taken to part where nothing measures it: 100 parts in a million,
// which is two ordinary crystals at opposite ends of their tolerance.
inline constexpr uint64_t kNsPerNsOfDrift = 10'000;

// The node's clocks showed `node` within `error_ns` of the moment when our boot clock showed
// `our_ns`.
struct ClockReading {
  v1::ClockPair node;
  std::string boot_id;
  uint64_t our_ns = 0;
  uint64_t error_ns = 0;
};

// Returns the reading from the shortest of a few round trips.
absl::StatusOr<ClockReading> ReadClock(client::Connection& daemon);

// If the node has been restarted since `then`, changes the reading to what the boot clock of `then`
// would have shown.
ClockReading OnBootOf(const v1::Node& then, ClockReading reading);

// The first and the latest reading of one node, which may be the same.
struct ClockHistory {
  ClockReading first;
  ClockReading last;
};

struct ClockOffset {
  int64_t offset_ns = 0;
  uint64_t error_ns = 0;
};

// What to add to `node`'s times to get `reference`'s, and how wrong that can be for a time in
// `span`, which is on the node's clock. Between the readings, drift is taken to be steady.
ClockOffset CompareClocks(const ClockHistory& node, const ClockHistory& reference,
                          const capture::TimeSpan& span);

}  // namespace rocprofd::merge
