// Follows how much memory each process holds on each GPU and on the host, from its allocations and
// frees. A report or an export owns one while it reads a capture, on its own thread.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "client/analysis/process.h"

namespace rocprofd::analysis {

// What one process holds in one place. Memory from before the session is not in it.
struct MemoryLevel {
  const Process* process = nullptr;
  uint32_t gpu_id = 0;  // 0 for the host.
  uint64_t live_bytes = 0;
  uint64_t peak_bytes = 0;
  uint64_t peak_ns = 0;  // When the peak was first reached.
  uint64_t allocations = 0;
  uint64_t failures = 0;
  // The last three fields describe the first failure.
  uint64_t failed_ns = 0;
  uint64_t failed_bytes = 0;
  uint64_t live_bytes_at_failure = 0;
};

class MemoryUse {
 public:
  // Takes each process's allocations and frees in the order of their starts. Returns the level that
  // the record concerns, which stays where it is, or null for a free of memory that it never saw.
  const MemoryLevel* Add(const Process& process, const rocprofd_allocation_t& allocation);

  // Returns the levels sorted by process, and then by gpu_id.
  std::vector<MemoryLevel> Levels() const;

 private:
  // A process's index, whether the memory is virtual, and its address or handle.
  using Place = std::tuple<uint32_t, bool, uint64_t>;

  struct Block {
    MemoryLevel* level;
    uint64_t bytes;
    uint64_t returned_ns;
  };

  const MemoryLevel* Free(const Place& place, uint64_t start_ns);

  std::map<std::pair<uint32_t, uint32_t>, MemoryLevel> levels_;
  absl::flat_hash_map<Place, Block> live_;
};

}  // namespace rocprofd::analysis
