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

// The daemon has checked it against the GPU.
struct CounterSettings {
  static constexpr uint32_t kMaxGroups = 64;
  static constexpr uint32_t kMaxEvents = 36;        // The counters of all blocks together.
  static constexpr uint32_t kMaxValues = 16 << 10;  // Of one group.

  struct Event {
    uint16_t block;  // The first three are aqlprofile's numbers.
    uint16_t id;
    uint16_t flags;
    uint16_t instances;
    uint16_t engines;
  };
  // One pass. Its values are those of each event in turn, in the order of a rocprofd_counts_t.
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
  // Whose turn it is, from 0.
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

// A reading's values follow it, as 64-bit integers, and a text follows the others.
struct CountingReport {
  // The text of kCounting, if there is one, says why the SQ block cannot see any waves.
  enum class Type : uint32_t { kReady, kCounting, kReading, kFailed };

  Type type = Type::kReady;
  uint32_t group = 0;
  uint64_t start_ns = 0;
  uint64_t end_ns = 0;
  // So far: readings for which the socket had no room, and those in which a count went backwards.
  uint32_t unsent = 0;
  uint32_t disturbed = 0;
};

}  // namespace rocprofd::abi
