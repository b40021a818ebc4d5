#include "client/analysis/blind_spots.h"

#include <algorithm>
#include <vector>

#include "capture/unseen_work.h"

namespace rocprofd::analysis {
namespace {

bool HidesWork(int gap) {
  if (capture::HidesNoWork(gap)) return false;
  return capture::KindsHiddenBy(gap) != 0 || gap == v1::GAP_NO_ADDRESS_SPACE ||
         gap == v1::GAP_NO_AGENT || gap == v1::GAP_PASSIVE_AGENT || gap == v1::GAP_DISCONNECTED ||
         gap == v1::GAP_CORRUPT_DATA || gap == v1::GAP_LOST_IN_RESTART;
}

bool DroppedDispatches(const v1::KindCount& count) {
  return count.kind() == v1::KIND_KERNEL_DISPATCH && count.dropped() != 0;
}

// Dropped dispatches were on queues that the capture lists. Other work may have been on any GPU
// that the process could reach.
std::vector<uint32_t> GpusOf(const v1::Process& process, bool has_gap,
                             const capture::CaptureReader& reader) {
  std::vector<uint32_t> gpu_ids;
  if (const auto found = reader.processes().find(process.key());
      found != reader.processes().end()) {
    for (const auto& [queue_id, queue] : found->second.queues()) gpu_ids.push_back(queue.gpu_id);
  }
  if (has_gap || gpu_ids.empty()) {
    gpu_ids.insert(gpu_ids.end(), process.gpu_ids().begin(), process.gpu_ids().end());
  }
  if (!gpu_ids.empty()) return gpu_ids;
  for (const v1::Gpu& gpu : reader.node().gpus()) {
    if (gpu.hostname() == process.hostname()) gpu_ids.push_back(gpu.gpu_id());
  }
  return gpu_ids;
}

}  // namespace

BlindSpots FindBlindSpots(const CaptureView& view) {
  BlindSpots spots;
  for (const v1::ProcessAccount& account : view.reader().session().completeness().processes()) {
    const bool has_gap = std::ranges::any_of(account.gaps(), HidesWork);
    if (!has_gap && std::ranges::none_of(account.counts(), DroppedDispatches)) continue;
    if (!view.Keeps(account.process())) continue;
    spots.process_keys.insert(account.process().key());
    for (const uint32_t gpu_id : GpusOf(account.process(), has_gap, view.reader())) {
      spots.gpu_ids.insert(gpu_id);
    }
  }
  return spots;
}

}  // namespace rocprofd::analysis
