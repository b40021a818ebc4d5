#include "agent-lib/hsa/copies/transfers.h"

#include <atomic>
#include <optional>

#include "agent-lib/core/thread_state.h"
#include "agent-lib/hsa/dispatch_table.h"

namespace rocprofd::agent {
namespace {

// A handle of virtual memory is a struct of one 64-bit number.
using RetainHandle = hsa_status_t (*)(uint64_t*, const void*);
using GetProperties = hsa_status_t (*)(uint64_t, hsa_amd_memory_pool_t*, uint32_t*);
using ReleaseHandle = hsa_status_t (*)(uint64_t);

constinit std::atomic<uint64_t> g_last_copy_id = 0;

// Before ROCm 7.1, hsa_amd_pointer_info knows nothing of mapped virtual memory.
std::optional<uint64_t> PoolOfVirtualMemory(const void* address) {
  const auto retain = NEXT_AS(RetainHandle, hsa_amd_vmem_retain_alloc_handle);
  uint64_t handle = 0;
  if (retain == nullptr || retain(&handle, address) != HSA_STATUS_SUCCESS) return std::nullopt;
  hsa_amd_memory_pool_t pool{};
  uint32_t type = 0;
  NEXT_AS(GetProperties, hsa_amd_vmem_get_alloc_properties_from_handle)(handle, &pool, &type);
  NEXT_AS(ReleaseHandle, hsa_amd_vmem_handle_release)(handle);
  return pool.handle;
}

rocprofd_copy_direction_t Direction(bool from_gpu, bool to_gpu) {
  if (from_gpu) return to_gpu ? ROCPROFD_COPY_DEVICE_TO_DEVICE : ROCPROFD_COPY_DEVICE_TO_HOST;
  return to_gpu ? ROCPROFD_COPY_HOST_TO_DEVICE : ROCPROFD_COPY_HOST_TO_HOST;
}

}  // namespace

void Transfers::AddCopy(End source, End destination, uint64_t bytes) {
  if (bytes == 0) return;
  const uint32_t from = GpuIdOf(source), to = GpuIdOf(destination);
  Add({Direction(from != 0, to != 0), from, to, bytes});
}

void Transfers::AddFill(End destination, uint64_t bytes) {
  if (bytes == 0) return;
  const uint32_t to = GpuIdOf(destination);
  Add({to != 0 ? ROCPROFD_COPY_FILL_DEVICE : ROCPROFD_COPY_FILL_HOST, 0, to, bytes});
}

uint64_t Transfers::TakeIds() const {
  return g_last_copy_id.fetch_add(count_, std::memory_order_relaxed) + 1;
}

void Transfers::Record(const rocprofd_work_t& first, HipIds ids, uint64_t dispatch_id) const {
  rocprofd_copy_t copy{.work = first,
                       .dispatch_id = dispatch_id,
                       .stream_id = ids.stream_id,
                       .graph_id = ids.graph_id,
                       .graph_node = ids.graph_node};
  copy.work.record.size = sizeof copy;
  copy.work.record.kind = ROCPROFD_KIND_MEMORY_COPY;
  for (const Transfer& transfer : all()) {
    copy.work.record.operation = transfer.direction;
    copy.bytes = transfer.bytes;
    copy.source_gpu_id = transfer.source_gpu_id;
    copy.destination_gpu_id = transfer.destination_gpu_id;
    WriteOrDrop(copy.work.record);
    ++copy.work.id;
  }
}

uint32_t Transfers::GpuIdOf(End end) const {
  if (end.address == nullptr) return devices_.Of(end.fallback).gpu_id;
  hsa_amd_pointer_info_t info{.size = sizeof info};
  NEXT(hsa_amd_pointer_info)(end.address, &info, nullptr, nullptr, nullptr);
  if (info.type == HSA_EXT_POINTER_TYPE_LOCKED) return 0;
  if (const Device& owner = devices_.Of(info.agentOwner);
      info.type != HSA_EXT_POINTER_TYPE_UNKNOWN && owner.agent.handle != 0) {
    return owner.gpu_id;
  }
  const std::optional<uint64_t> pool = PoolOfVirtualMemory(end.address);
  return pool ? devices_.GpuIdOfPool(*pool) : devices_.Of(end.fallback).gpu_id;
}

void Transfers::Add(const Transfer& transfer) {
  for (Transfer& known : std::span(transfers_, count_)) {
    if (known.direction == transfer.direction && known.source_gpu_id == transfer.source_gpu_id &&
        known.destination_gpu_id == transfer.destination_gpu_id) {
      known.bytes += transfer.bytes;
      return;
    }
  }
  if (count_ == kMaxTransfers) return ReportUnseen(abi::Unseen::kCopies);
  transfers_[count_++] = transfer;
}

}  // namespace rocprofd::agent
