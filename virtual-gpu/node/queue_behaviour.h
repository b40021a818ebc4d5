// Where hardware may treat an AQL queue in more than one way: the values of --read-index and
// --doorbell-ahead. The launcher parses them to report mistakes, and the preload to obey them.
// Parsers throw std::invalid_argument.
#pragma once

#include <string_view>

namespace rocprofd::vgpu {

// When a packet's slot is invalidated and the read index moves past it.
enum class ReadIndex {
  kRunning,  // As the packet ends, just before its signal drops.
  kEarly,    // As it starts.
  kLate,     // Some time after its signal has dropped.
};

// What a doorbell does whose value is at or beyond the write index.
enum class DoorbellAhead {
  kRefuse,
  kRun,   // Packets run up to the doorbell's value.
  kWait,  // Packets run up to the write index in memory.
};

ReadIndex ParseReadIndex(std::string_view text);
DoorbellAhead ParseDoorbellAhead(std::string_view text);

struct QueueBehaviour {
  static QueueBehaviour FromEnvironment();

  ReadIndex read_index = ReadIndex::kRunning;
  DoorbellAhead doorbell_ahead = DoorbellAhead::kRefuse;
};

}  // namespace rocprofd::vgpu
