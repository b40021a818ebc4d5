#include "daemon/process/process_model.h"

namespace rocprofd::daemon {
namespace {

// This is an estimate for the description, the lineage and the losses.
constexpr size_t kModelOverheadBytes = 8 * kKB;

}  // namespace

uint64_t ProcessModel::MemoryBytes() const {
  uint64_t fault_bytes = 0;
  for (const v1::GpuFault& fault : gpu_faults) fault_bytes += fault.ByteSizeLong();
  return sizeof *this + kModelOverheadBytes + fault_bytes + names.bytes() + open_work.bytes() +
         progress.bytes() + (ring ? ring->MemoryBytes() : 0);
}

Excerpt Excerpt::Of(const ProcessModel& model, Interval time,
                    rocprofd_work_status_t status_of_open_work) {
  Excerpt excerpt{.recent = model.ring->CopyRecent(),
                  .open = model.open_work.List(status_of_open_work),
                  .names = model.names.OtherNames(time.from_ns)};
  absl::flat_hash_set<uint32_t> kernel_ids;
  for (const auto& block : model.ring->blocks()) {
    if (!block->time.Overlaps(time)) continue;
    excerpt.blocks.push_back(block);
    for (const auto& [id, name] : block->kernels) {
      if (!name) kernel_ids.insert(id);
    }
  }
  AddKernelsOf(excerpt.recent, kernel_ids);
  AddKernelsOf(excerpt.open, kernel_ids);
  for (const uint32_t id : kernel_ids) {
    if (NamePtr kernel = model.names.FindKernel(id)) excerpt.names.push_back(std::move(kernel));
  }
  return excerpt;
}

}  // namespace rocprofd::daemon
