// The PM4 programs that start and stop thread trace on gfx90a, gfx942 and gfx950. They send what
// AMD's aqlprofile sends, without its clock markers.
#pragma once

#include <cstdint>
#include <vector>

#include "agent-lib/sources/lease/pm4.h"
#include "rocprofd/abi/thread_trace.h"

namespace rocprofd::agent {

// Tells a decoder where a code object lies, or that it is gone.
struct CodeMarker {
  uint32_t id;
  uint64_t address;
  uint64_t size;
  bool unloaded = false;
  bool loaded_before_start = false;
};

namespace gfx9 {

// The stop program copies each engine's registers to an array of these.
struct EngineReport {
  uint32_t status;
  uint32_t counter;
  uint32_t write_pointer;
  uint32_t reserved[5];

  bool faulted() const { return status >> 28 & 1; }
  bool full() const { return status >> 31; }
  uint64_t bytes() const { return uint64_t{write_pointer & 0x3fffffff} * 32; }
};
static_assert(sizeof(EngineReport) == 32);

// A traced engine's part of the buffer.
struct Region {
  uint32_t engine;
  uint64_t address;
};

// Throws std::invalid_argument if `buffer` is not on a page, which the registers cannot express.
std::vector<Region> RegionsOf(const abi::TraceSettings& settings, uint64_t buffer);

Commands StartProgram(const abi::TraceSettings& settings, uint64_t buffer);
Commands StopProgram(const abi::TraceSettings& settings, uint64_t buffer, uint64_t reports);
Commands MarkerProgram(const CodeMarker& marker);

// The eight bytes that begin a gfx9 .att file. Software writes them.
uint64_t StreamHeader(const abi::TraceSettings& settings, uint32_t engine);

}  // namespace gfx9
}  // namespace rocprofd::agent
