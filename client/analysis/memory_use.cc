#include "client/analysis/memory_use.h"

namespace rocprofd::analysis {

const MemoryLevel* MemoryUse::Add(const Process& process, const rocprofd_allocation_t& allocation) {
  const rocprofd_record_t& record = allocation.record;
  const Place place(process.index, IsVirtual(allocation), allocation.address);
  if (IsFree(allocation)) return Free(place, record.start_ns);

  MemoryLevel& level = levels_[{process.index, allocation.gpu_id}];
  level.process = &process;
  level.gpu_id = allocation.gpu_id;
  if (HasFailed(allocation)) {
    if (level.failures++ == 0) {
      level.failed_ns = record.start_ns;
      level.failed_bytes = allocation.bytes;
      level.live_bytes_at_failure = level.live_bytes;
    }
    return &level;
  }

  // The address is still taken if its free was lost, or began on another thread during this call.
  Free(place, UINT64_MAX);
  live_[place] = {&level, allocation.bytes, record.end_ns};
  ++level.allocations;
  level.live_bytes += allocation.bytes;
  if (level.live_bytes > level.peak_bytes) {
    level.peak_bytes = level.live_bytes;
    level.peak_ns = record.end_ns;
  }
  return &level;
}

const MemoryLevel* MemoryUse::Free(const Place& place, uint64_t start_ns) {
  const auto found = live_.find(place);
  // A free that began before the block was handed out is that of the address's previous block.
  if (found == live_.end() || start_ns < found->second.returned_ns) return nullptr;
  MemoryLevel* const level = found->second.level;
  level->live_bytes -= found->second.bytes;
  live_.erase(found);
  return level;
}

std::vector<MemoryLevel> MemoryUse::Levels() const {
  std::vector<MemoryLevel> levels;
  levels.reserve(levels_.size());
  for (const auto& [key, level] : levels_) levels.push_back(level);
  return levels;
}

}  // namespace rocprofd::analysis
