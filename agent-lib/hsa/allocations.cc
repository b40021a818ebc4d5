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

constinit AllocationMap* g_allocation_map = nullptr;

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
    // INVALID_ALLOCATION is the answer to a request for more than the whole pool.
    allocation.record.status = status;
    if (bytes != 0) WriteOrDrop(allocation.record);
  }
  return status;
}

template <typename Call>
hsa_status_t Allocate(uint64_t pool, size_t bytes, void** address, Call call) {
  const hsa_status_t status = Record(ROCPROFD_ALLOCATE, pool, bytes, address, call);
  if (status == HSA_STATUS_SUCCESS)
    g_allocation_map->Add(*address, *address, bytes, g_devices->GpuIdOfPool(pool));
  return status;
}

// Wraps a call that frees, unpins or detaches the memory that `key` names.
template <typename Call>
hsa_status_t Release(void* key, Call call) {
  const std::optional<abi::FaultAllocation> allocation = g_allocation_map->Free(key);
  const hsa_status_t status = call();
  if (status != HSA_STATUS_SUCCESS && allocation) g_allocation_map->Restore(key, *allocation);
  return status;
}

template <typename Call>
hsa_status_t Free(void* address, Call call) {
  return Release(address, [&] { return Record(ROCPROFD_FREE, 0, 0, &address, call); });
}

hsa_status_t NotePinned(hsa_status_t status, void* host, size_t bytes, void** for_gpu) {
  if (status == HSA_STATUS_SUCCESS) g_allocation_map->Add(host, *for_gpu, bytes, /*gpu_id=*/0);
  return status;
}

hsa_status_t MapVirtual(void* address, size_t bytes, size_t offset, uint64_t handle,
                        uint64_t flags) {
  const hsa_status_t status =
      NEXT_AS(decltype(&MapVirtual), hsa_amd_vmem_map)(address, bytes, offset, handle, flags);
  if (status == HSA_STATUS_SUCCESS)
    g_allocation_map->Add(address, address, bytes, abi::FaultAllocation::kUnknownOwner);
  return status;
}

// One call may end several adjacent mappings.
hsa_status_t UnmapVirtual(char* address, size_t bytes) {
  const hsa_status_t status = Release(address, [&] {
    return NEXT_AS(decltype(&UnmapVirtual), hsa_amd_vmem_unmap)(address, bytes);
  });
  if (status == HSA_STATUS_SUCCESS) g_allocation_map->FreeAllIn(address, bytes);
  return status;
}

// The mapping hooks make no records. They only help to tell where a fault's address lies.
void InstallMappingHooks() {
  HOOK(hsa_amd_memory_lock,
       [](void* host, size_t bytes, hsa_agent_t* gpus, int count, void** for_gpu) {
         return NotePinned(NEXT(hsa_amd_memory_lock)(host, bytes, gpus, count, for_gpu), host,
                           bytes, for_gpu);
       });
  HOOK(hsa_amd_memory_lock_to_pool, [](void* host, size_t bytes, hsa_agent_t* gpus, int count,
                                       hsa_amd_memory_pool_t pool, uint32_t flags, void** for_gpu) {
    return NotePinned(
        NEXT(hsa_amd_memory_lock_to_pool)(host, bytes, gpus, count, pool, flags, for_gpu), host,
        bytes, for_gpu);
  });
  HOOK(hsa_amd_memory_unlock,
       [](void* host) { return Release(host, [&] { return NEXT(hsa_amd_memory_unlock)(host); }); });
  HOOK(hsa_amd_ipc_memory_attach, [](const hsa_amd_ipc_memory_t* handle, size_t bytes,
                                     uint32_t count, const hsa_agent_t* gpus, void** address) {
    const hsa_status_t status =
        NEXT(hsa_amd_ipc_memory_attach)(handle, bytes, count, gpus, address);
    if (status == HSA_STATUS_SUCCESS)
      g_allocation_map->Add(*address, *address, bytes, abi::FaultAllocation::kUnknownOwner);
    return status;
  });
  HOOK(hsa_amd_ipc_memory_detach, [](void* address) {
    return Release(address, [&] { return NEXT(hsa_amd_ipc_memory_detach)(address); });
  });
  HOOK_AS(decltype(&MapVirtual), hsa_amd_vmem_map, MapVirtual);
  HOOK_AS(decltype(&UnmapVirtual), hsa_amd_vmem_unmap, UnmapVirtual);
}

}  // namespace

void InstallAllocationHooks(AllocationMap& map) {
  g_allocation_map = &map;
  InstallMappingHooks();
  HOOK(hsa_amd_memory_pool_allocate,
       [](hsa_amd_memory_pool_t pool, size_t bytes, uint32_t flags, void** address) {
         return Allocate(pool.handle, bytes, address, [&] {
           return NEXT(hsa_amd_memory_pool_allocate)(pool, bytes, flags, address);
         });
       });
  HOOK(hsa_amd_memory_pool_free, [](void* address) {
    return Free(address, [&] { return NEXT(hsa_amd_memory_pool_free)(address); });
  });
  HOOK(hsa_memory_allocate, [](hsa_region_t region, size_t bytes, void** address) {
    return Allocate(region.handle, bytes, address,
                    [&] { return NEXT(hsa_memory_allocate)(region, bytes, address); });
  });
  HOOK(hsa_memory_free,
       [](void* address) { return Free(address, [&] { return NEXT(hsa_memory_free)(address); }); });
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
