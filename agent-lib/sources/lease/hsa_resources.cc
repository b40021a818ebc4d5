#include "agent-lib/sources/lease/hsa_resources.h"

#include <cstring>
#include <stdexcept>
#include <string>

#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/hsa/ticket.h"

namespace rocprofd::agent {
namespace {

constexpr uint32_t kExecutableFlag = 1 << 2;  // Older runtimes refuse it, and do not need it.

template <uint32_t kWantedFlag>
hsa_amd_memory_pool_t FindPool(const Device& device) {
  const auto keep_if_wanted = [](hsa_amd_memory_pool_t pool, void* found) {
    hsa_amd_segment_t segment = HSA_AMD_SEGMENT_GROUP;
    uint32_t flags = 0;
    NEXT(hsa_amd_memory_pool_get_info)(pool, HSA_AMD_MEMORY_POOL_INFO_SEGMENT, &segment);
    NEXT(hsa_amd_memory_pool_get_info)(pool, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
    if (segment != HSA_AMD_SEGMENT_GLOBAL || !(flags & kWantedFlag)) return HSA_STATUS_SUCCESS;
    *static_cast<hsa_amd_memory_pool_t*>(found) = pool;
    return HSA_STATUS_INFO_BREAK;
  };
  hsa_amd_memory_pool_t found{};
  NEXT(hsa_amd_agent_iterate_memory_pools)(device.agent, keep_if_wanted, &found);
  return found;
}

}  // namespace

void CheckHsa(hsa_status_t status, const char* what) {
  if (status == HSA_STATUS_SUCCESS) return;
  const char* text = "the runtime gives no reason";
  NEXT(hsa_status_string)(status, &text);
  throw std::runtime_error(std::string("cannot ") + what + ": " + text);
}

void FreeHsaMemory::operator()(void* memory) const { NEXT(hsa_amd_memory_pool_free)(memory); }

GpuAllocator::GpuAllocator(const Devices& devices, const Device& gpu, QueuePool& queues)
    : queues_(queues),
      gpu_(gpu.agent),
      architecture_(gpu.architecture),
      vram_pool_(FindPool<HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_COARSE_GRAINED>(gpu)) {
  for (const Device& device : devices.all()) {
    if (device.gpu_id != 0 || host_pool_.handle != 0) continue;
    host_pool_ = FindPool<HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT>(device);
  }
  if (host_pool_.handle == 0 || vram_pool_.handle == 0) {
    throw std::runtime_error("the runtime offers no memory pool for commands");
  }
}

HsaMemory GpuAllocator::Host(uint64_t bytes) const {
  const auto allocate = NEXT(hsa_amd_memory_pool_allocate);
  void* address = nullptr;
  if (allocate(host_pool_, bytes, kExecutableFlag, &address) != HSA_STATUS_SUCCESS) {
    CheckHsa(allocate(host_pool_, bytes, 0, &address), "allocate host memory");
  }
  HsaMemory memory(static_cast<char*>(address));
  CheckHsa(NEXT(hsa_amd_agents_allow_access)(1, &gpu_, nullptr, address), "map host memory");
  std::memset(address, 0, bytes);
  return memory;
}

HsaMemory GpuAllocator::Vram(uint64_t bytes) const {
  void* address = nullptr;
  CheckHsa(NEXT(hsa_amd_memory_pool_allocate)(vram_pool_, bytes, 0, &address),
           "allocate the trace buffer in VRAM");
  return HsaMemory(static_cast<char*>(address));
}

PendingPackets::PendingPackets() {
  CheckHsa(NEXT(hsa_signal_create)(0, 0, nullptr, &signal_), "create a signal");
}

PendingPackets::~PendingPackets() { NEXT(hsa_signal_destroy)(signal_); }

hsa_signal_t PendingPackets::Add() {
  __atomic_fetch_add(&RawSignal(signal_).value, 1, __ATOMIC_SEQ_CST);
  return signal_;
}

bool PendingPackets::empty() const { return ValueOf(signal_) == 0; }

}  // namespace rocprofd::agent
