// Switches off a dead process's thread trace or counters. Only a queue's commands reach the trace
// registers without root and debugfs, and only the runtime knows how to make a queue on every
// driver and GPU.

#include <dlfcn.h>
#include <fmt/core.h>
#include <hsa/hsa.h>
#include <hsa/hsa_ext_amd.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "agent-lib/hsa/open_node_runtime.h"
#include "agent-lib/sources/lease/pm4.h"
#include "cleanup/switch_off_program.h"
#include "cleanup/undo.h"

namespace rocprofd::cleanup {
namespace {

namespace pm4 = agent::pm4;

constexpr size_t kPageBytes = 4096;
constexpr uint32_t kQueuePackets = 128;
constexpr uint32_t kExecutableFlag = 1 << 2;  // Older runtimes refuse it, and do not need it.

// An AQL packet that holds an INDIRECT_BUFFER command.
struct Pm4Packet {
  static constexpr uint32_t kHeader = HSA_PACKET_TYPE_VENDOR_SPECIFIC | 1 << 16;
  static constexpr uint32_t kValid = 1 << 23;

  uint32_t header = HSA_PACKET_TYPE_INVALID;
  uint32_t jump_header = pm4::Header(pm4::kIndirectBuffer, 3);
  uint64_t address;
  uint32_t length_and_flags;
  uint32_t dwords_after_jump = 10;
  uint32_t reserved[8] = {};
  hsa_signal_t completion_signal;
};
static_assert(sizeof(Pm4Packet) == 64);

void* Find(const char* name) {
  static void* const kRuntime = agent::OpenNodeRuntime();
  void* function = dlsym(kRuntime, name);
  if (function == nullptr) throw std::runtime_error(dlerror());
  return function;
}

#define HSA(name) reinterpret_cast<decltype(&(name))>(Find(#name))

void Check(hsa_status_t status, const char* what) {
  if (status == HSA_STATUS_SUCCESS) return;
  throw std::runtime_error(
      fmt::format("the HSA runtime cannot {} (status {:#x})", what, static_cast<int>(status)));
}

template <typename Handle>
hsa_status_t Collect(Handle handle, void* all) {
  static_cast<std::vector<Handle>*>(all)->push_back(handle);
  return HSA_STATUS_SUCCESS;
}

uint32_t AttributeOf(hsa_agent_t agent, int attribute) {
  uint32_t value = 0;
  HSA(hsa_agent_get_info)(agent, static_cast<hsa_agent_info_t>(attribute), &value);
  return value;
}

hsa_agent_t FindGpu(const std::vector<hsa_agent_t>& agents, const daemon::Leftover& leftover) {
  for (const hsa_agent_t agent : agents) {
    if (AttributeOf(agent, HSA_AGENT_INFO_DEVICE) == HSA_DEVICE_TYPE_GPU &&
        AttributeOf(agent, HSA_AMD_AGENT_INFO_DOMAIN) == leftover.pci_domain &&
        AttributeOf(agent, HSA_AMD_AGENT_INFO_BDFID) == leftover.location_id) {
      return agent;
    }
  }
  throw std::runtime_error("the HSA runtime does not list it");
}

// The page comes from the pool for kernels' arguments, which is uncached.
uint32_t* AllocateCommandPage(const std::vector<hsa_agent_t>& agents, hsa_agent_t gpu) {
  std::vector<hsa_amd_memory_pool_t> pools;
  for (const hsa_agent_t agent : agents) {
    if (AttributeOf(agent, HSA_AGENT_INFO_DEVICE) != HSA_DEVICE_TYPE_CPU) continue;
    HSA(hsa_amd_agent_iterate_memory_pools)(agent, Collect<hsa_amd_memory_pool_t>, &pools);
  }
  const auto pool = std::ranges::find_if(pools, [](hsa_amd_memory_pool_t each) {
    uint32_t flags = 0;
    HSA(hsa_amd_memory_pool_get_info)(each, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
    return flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_KERNARG_INIT;
  });
  if (pool == pools.end()) throw std::runtime_error("the HSA runtime has no pool for commands");
  void* page = nullptr;
  const auto allocate = HSA(hsa_amd_memory_pool_allocate);
  if (allocate(*pool, kPageBytes, kExecutableFlag, &page) != HSA_STATUS_SUCCESS) {
    Check(allocate(*pool, kPageBytes, 0, &page), "allocate a page");
  }
  Check(HSA(hsa_amd_agents_allow_access)(1, &gpu, nullptr, page), "map a page");
  return static_cast<uint32_t*>(page);
}

void Run(hsa_agent_t gpu, const uint32_t* commands, uint32_t dwords) {
  hsa_queue_t* queue = nullptr;
  Check(HSA(hsa_queue_create)(gpu, kQueuePackets, HSA_QUEUE_TYPE_SINGLE, nullptr, nullptr,
                              UINT32_MAX, UINT32_MAX, &queue),
        "create a queue");
  hsa_signal_t done{};
  Check(HSA(hsa_signal_create)(1, 0, nullptr, &done), "create a signal");
  const uint64_t index = HSA(hsa_queue_add_write_index_relaxed)(queue, 1);
  Pm4Packet& slot = static_cast<Pm4Packet*>(queue->base_address)[index % queue->size];
  slot = {.address = reinterpret_cast<uint64_t>(commands),
          .length_and_flags = Pm4Packet::kValid | dwords,
          .completion_signal = done};
  __atomic_store_n(&slot.header, Pm4Packet::kHeader, __ATOMIC_RELEASE);
  HSA(hsa_signal_store_screlease)(queue->doorbell_signal, index);
  while (HSA(hsa_signal_wait_scacquire)(done, HSA_SIGNAL_CONDITION_EQ, 0, UINT64_MAX,
                                        HSA_WAIT_STATE_BLOCKED) != 0) {
  }
}

}  // namespace

absl::StatusOr<std::string> SwitchOff(const daemon::Leftover& leftover) {
  const bool only_counts = leftover.kind == daemon::Leftover::Kind::kCounters;
  try {
    Check(HSA(hsa_init)(), "start");
    std::vector<hsa_agent_t> agents;
    Check(HSA(hsa_iterate_agents)(Collect<hsa_agent_t>, &agents), "list its agents");
    const hsa_agent_t gpu = FindGpu(agents, leftover);
    uint32_t* page = AllocateCommandPage(agents, gpu);
    const std::vector<uint32_t> commands =
        SwitchOffProgram(leftover, reinterpret_cast<uint64_t>(page));
    std::ranges::copy(commands, page);
    Run(gpu, page, commands.size());
  } catch (const std::runtime_error& error) {
    return absl::FailedPreconditionError(
        fmt::format("{} may stay on in GPU {} until the next use: {}; give the daemon /dev/kfd, "
                    "and a {} that knows this GPU",
                    only_counts ? "counters" : "a thread trace", leftover.gpu_id, error.what(),
                    agent::kHsaRuntimeLibrary));
  }
  return fmt::format("switched off the {} of GPU {}", only_counts ? "counters" : "thread trace",
                     leftover.gpu_id);
}

}  // namespace rocprofd::cleanup
