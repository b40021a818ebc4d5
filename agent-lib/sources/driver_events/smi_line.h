// Parses one line of the driver's events, such as "9 1234567 -4100 d3a0 1". Any thread may call it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "rocprofd/records.h"

namespace rocprofd::agent {

// The ids of the driver's lines. Those that are left out tell of other processes, or mean different
// things to different drivers.
enum class SmiId : uint32_t {
  kThrottle = 2,
  kResetBegins = 3,
  kResetEnds = 4,
  kMigrationBegins = 5,
  kMigrationEnds = 6,
  kPageFaultBegins = 7,
  kPageFaultEnds = 8,
  kEviction = 9,
  kRestore = 10,
  kUnmap = 11,
};

struct SmiLine {
  enum class Edge { kBegins, kEnds, kWhole, kNoNews };

  Edge edge = Edge::kWhole;
  // The event has what the line says of it. Both times are the line's, which is 0 if it has none,
  // and the GPU is 0 unless the line names it.
  rocprofd_driver_event_t event = {};
  std::string_view reset_cause;
};

// `text` is without its newline. Returns nothing if it is malformed, or has another id. Newer
// drivers append fields, so whatever follows the known ones is ignored.
std::optional<SmiLine> ParseSmiLine(std::string_view text);

}  // namespace rocprofd::agent
