#include "client/analysis/memory_history.h"

#include <algorithm>

#include "client/analysis/distribution.h"

namespace rocprofd::analysis {
namespace {

// One level's highest value in each bin so far.
struct Trace {
  std::vector<uint64_t> bins;
  uint64_t live_bytes = 0;

  void HoldThrough(size_t bin) { bins.resize(std::max(bins.size(), bin + 1), live_bytes); }
};

}  // namespace

double MemoryHistory::PeakShare() const {
  return gpu == nullptr ? 0 : Share(level.peak_bytes, gpu->vram_bytes());
}

absl::StatusOr<std::vector<MemoryHistory>> ReadMemoryHistory(CaptureView& view, TimeSpan span) {
  constexpr size_t kLastBin = MemoryHistory::kBins - 1;
  MemoryUse use;
  absl::flat_hash_map<std::pair<const Process*, uint32_t>, Trace> traces;
  const uint64_t bin_ns = span.length_ns() / MemoryHistory::kBins + 1;
  auto add = [&](const Process& process, const rocprofd_record_t& record) {
    const MemoryLevel* level = use.Add(process, abi::As<rocprofd_allocation_t>(record));
    if (level == nullptr) return absl::OkStatus();
    Trace& trace = traces[{&process, level->gpu_id}];
    trace.HoldThrough(
        std::min(TimeSpan{span.first_ns, record.end_ns}.length_ns() / bin_ns, kLastBin));
    trace.live_bytes = level->live_bytes;
    trace.bins.back() = std::max(trace.bins.back(), trace.live_bytes);
    return absl::OkStatus();
  };
  for (const Process& process : view.processes()) {
    RETURN_IF_ERROR(view.ForEachInOrder(
        {.kinds = abi::KindBit(ROCPROFD_KIND_MEMORY_ALLOCATION), .process = &process}, add));
  }

  std::vector<MemoryHistory> histories;
  for (const MemoryLevel& level : use.Levels()) {
    Trace& trace = traces[{level.process, level.gpu_id}];
    trace.HoldThrough(kLastBin);
    histories.push_back({level,
                         level.gpu_id == 0 ? nullptr : &view.GpuOf(*level.process, level.gpu_id),
                         std::move(trace.bins)});
  }
  std::ranges::stable_sort(histories, std::greater(), [](const MemoryHistory& history) {
    return std::pair(history.gpu != nullptr, history.level.peak_bytes);
  });
  return histories;
}

}  // namespace rocprofd::analysis
