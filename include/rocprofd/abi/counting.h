// What the daemon tells an agent, or its own child rocprofd-counters, of the counters to count.
//
// The child has one GPU, and a SOCK_SEQPACKET socket as its standard input:
//
//   child                          daemon
//     | <--------- CountingOrder --- |
//     | -- kReady -----------------> |  it has not touched the hardware, and may be killed
//     | <---------------- a byte --- |
//     | -- kCounting --------------> |  also in place of a reading that was disturbed
//     | -- kReading ---------------> |  after each interval
//     | <----------- end of file --- |  also if the daemon dies
//     | -- kReading ---------------> |  it then exits, with status 0 if the counters are off
#pragma once

#include <cstdint>
#include <span>

namespace rocprofd::abi {

// Which counters to count on one GPU, in groups that the hardware can count together. The daemon
// has checked them against the GPU, so there is at least one group and no dimension or length is 0.
struct CounterSettings {
  static constexpr uint32_t kMaxGroups = 64;
  static constexpr uint32_t kMaxEvents = 36;        // The counters of all blocks together.
  static constexpr uint32_t kMaxValues = 16 << 10;  // Of one group.

  struct Event {
    uint16_t block;  // `block`, `id` and `flags` are aqlprofile's numbers.
    uint16_t id;
    uint16_t flags;
    uint16_t instances;
    uint16_t engines;
  };
  // The counters of one pass. Its values are those of each event in order, each laid out as in a
  // rocprofd_counts_t.
  struct Group {
    std::span<const Event> used() const { return {events, event_count}; }

    uint16_t event_count = 0;
    Event events[kMaxEvents] = {};
  };

  uint32_t ValuesOf(const Event& event) const { return xccs * event.instances * event.engines; }
  uint32_t ValuesOf(const Group& group) const {
    uint32_t values = 0;
    for (const Event& event : group.used()) values += ValuesOf(event);
    return values;
  }
  // Returns the group that counts the dispatch or interval number `turn`, from 0. The groups
  // rotate, and each counts `turn_length` in a row.
  uint32_t GroupAt(uint64_t turn) const { return turn / turn_length % group_count; }

  uint32_t xccs = 0;
  uint32_t engines = 0;  // In all XCCs together.
  uint32_t compute_units = 0;
  uint32_t arrays_per_engine = 0;
  uint32_t turn_length = 1;
  uint32_t group_count = 0;
  Group groups[kMaxGroups] = {};
};

struct CountingOrder {
  uint64_t deadline_ns = 0;  // CLOCK_BOOTTIME. The child ends then, whatever the daemon does.
  uint64_t interval_ns = 0;
  uint32_t gpu_id = 0;
  CounterSettings settings;
};

// The child's message to the daemon. A kReading is followed by its values, as 64-bit integers, and
// any other type by a text.
struct CountingReport {
  // The text of kCounting, if there is one, says why the SQ block cannot see any waves.
  enum class Type : uint32_t { kReady, kCounting, kReading, kFailed };

  Type type = Type::kReady;
  uint32_t group = 0;
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  // Running totals: the readings for which the socket had no room, and the readings in which a
  // count went backwards.
  uint32_t unsent = 0;
  uint32_t disturbed = 0;
};

}  // namespace rocprofd::abi
