#include "agent-lib/hsa/allocations.h"

#include <cstring>

#include "agent-lib/core/thread_state.h"
#include "agent-lib/hsa/devices.h"
#include "agent-lib/hsa/dispatch_table.h"

namespace rocprofd::agent {
namespace {

// A handle of virtual memory is a struct of one 64-bit number.
using CreateHandle = hsa_status_t (*)(hsa_amd_memory_pool_t, size_t, uint32_t, uint64_t, uint64_t*);
using ReleaseHandle = hsa_status_t (*)(uint64_t);

// `address` points at the pointer or handle, which is read only after `call` has succeeded.
template <typename Call>
hsa_status_t Record(rocprofd_allocation_operation_t operation, uint64_t pool, uint64_t bytes,
                    const void* address, Call call) {
  if (!g_probes.Wants(ROCPROFD_KIND_MEMORY_ALLOCATION)) return call();
  rocprofd_allocation_t allocation{
      .record = NewHeader<rocprofd_allocation_t>(ROCPROFD_KIND_MEMORY_ALLOCATION, operation),
      .hip_correlation_id = g_thread.hip_call,
      .bytes = bytes,
      .gpu_id = g_devices->GpuIdOfPool(pool)};
  allocation.record.correlation_id = CauseId();
  allocation.record.start_ns = g_probes.Now();
  const hsa_status_t status = call();
  allocation.record.end_ns = g_probes.Now();
  if (status == HSA_STATUS_SUCCESS) {
    std::memcpy(&allocation.address, address, sizeof allocation.address);
    WriteOrDrop(allocation.record);
  } else if (status == HSA_STATUS_ERROR_OUT_OF_RESOURCES ||
             status == HSA_STATUS_ERROR_INVALID_ALLOCATION) {
    // The second is the answer to a request for more than the whole pool.
    allocation.record.status = status;
    if (bytes != 0) WriteOrDrop(allocation.record);
  }
  return status;
}

}  // namespace

void InstallAllocationHooks() {
  HOOK(hsa_amd_memory_pool_allocate,
       [](hsa_amd_memory_pool_t pool, size_t bytes, uint32_t flags, void** address) {
         return Record(ROCPROFD_ALLOCATE, pool.handle, bytes, address, [&] {
           return NEXT(hsa_amd_memory_pool_allocate)(pool, bytes, flags, address);
         });
       });
  HOOK(hsa_amd_memory_pool_free, [](void* address) {
    return Record(ROCPROFD_FREE, 0, 0, &address,
                  [&] { return NEXT(hsa_amd_memory_pool_free)(address); });
  });
  HOOK(hsa_memory_allocate, [](hsa_region_t region, size_t bytes, void** address) {
    return Record(ROCPROFD_ALLOCATE, region.handle, bytes, address,
                  [&] { return NEXT(hsa_memory_allocate)(region, bytes, address); });
  });
  HOOK(hsa_memory_free, [](void* address) {
    return Record(ROCPROFD_FREE, 0, 0, &address, [&] { return NEXT(hsa_memory_free)(address); });
  });
  HOOK_AS(CreateHandle, hsa_amd_vmem_handle_create,
          [](hsa_amd_memory_pool_t pool, size_t bytes, uint32_t type, uint64_t flags,
             uint64_t* handle) {
            return Record(ROCPROFD_VMEM_ALLOCATE, pool.handle, bytes, handle, [&] {
              return NEXT_AS(CreateHandle, hsa_amd_vmem_handle_create)(pool, bytes, type, flags,
                                                                       handle);
            });
          });
  HOOK_AS(ReleaseHandle, hsa_amd_vmem_handle_release, [](uint64_t handle) {
    return Record(ROCPROFD_VMEM_FREE, 0, 0, &handle,
                  [&] { return NEXT_AS(ReleaseHandle, hsa_amd_vmem_handle_release)(handle); });
  });
}

}  // namespace rocprofd::agent
