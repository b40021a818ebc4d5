#include "agent-lib/pc_sampling/sampling_api.h"

#include <dlfcn.h>

#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/hsa/other_profilers.h"

namespace rocprofd::agent {
namespace {

constexpr uint32_t kHostTrap = 1U << ROCPROFD_SAMPLING_HOST_TRAP;
constexpr uint32_t kStochastic = 1U << ROCPROFD_SAMPLING_STOCHASTIC;
// ROCm 7.0's. Earlier runtimes list the method if the driver does, and then have no buffer for it.
constexpr uint16_t kFirstMinorVersionWithStochastic = 18;

// ROCr reads its sample buffer's header in VRAM from the host, and would crash the process.
bool HostReachesVram(const Device& gpu, const Devices& devices) {
  for (const Device& cpu : devices.all()) {
    if (cpu.gpu_id != 0) continue;
    for (const uint64_t pool : gpu.pools) {
      hsa_amd_memory_pool_access_t access = HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED;
      NEXT(hsa_amd_agent_memory_pool_get_info)
      (cpu.agent, {pool}, HSA_AMD_AGENT_MEMORY_POOL_INFO_ACCESS, &access);
      if (access != HSA_AMD_MEMORY_POOL_ACCESS_NEVER_ALLOWED) return true;
    }
  }
  return false;
}

}  // namespace

SamplingApi::SamplingApi(const std::string& library) {
  void* runtime = dlopen(library.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (runtime == nullptr) return;
  auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(runtime, name));
    return function != nullptr;
  };
  if (find(create_from_id, "hsa_ven_amd_pcs_create_from_id") &&
      find(start, "hsa_ven_amd_pcs_start") && find(stop, "hsa_ven_amd_pcs_stop") &&
      find(flush, "hsa_ven_amd_pcs_flush") && find(destroy, "hsa_ven_amd_pcs_destroy")) {
    find(iterate_configuration, "hsa_ven_amd_pcs_iterate_configuration");
  }
  dlclose(runtime);
}

abi::SamplingState SamplingApi::Offer(const Devices& devices) const {
  abi::SamplingState state{.methods = kHostTrap | kStochastic};
  auto limit = [&](uint32_t methods, const char* why) {
    if ((state.methods & ~methods) != 0) abi::SetText(state.why_no_more_methods, why);
    state.methods &= methods;
  };
  if (iterate_configuration == nullptr) limit(0, "its runtime is older than ROCm 6.2");
  if (const char* rival = OtherProfilers::WhoIsKnownToDrive()) limit(0, rival);
  uint16_t minor = 0;
  NEXT(hsa_system_get_info)(HSA_SYSTEM_INFO_VERSION_MINOR, &minor);
  if (minor < kFirstMinorVersionWithStochastic) {
    limit(kHostTrap, "its runtime is older than ROCm 7.0, and has only host traps");
  }
  for (const Device& device : devices.all()) {
    if (device.gpu_id == 0 || state.methods == 0 || iterate_configuration == nullptr) continue;
    uint32_t offered = 0;
    auto add = [](const Configuration* configuration, void* methods) {
      const Method method = configuration->method;
      *static_cast<uint32_t*>(methods) |= method == kHostTrapMethod     ? kHostTrap
                                          : method == kStochasticMethod ? kStochastic
                                                                        : 0;
      return HSA_STATUS_SUCCESS;
    };
    iterate_configuration(device.agent, add, &offered);
    limit(offered, "the driver does not offer it; that takes AMD's own amdgpu module (KFD 1.16)");
    if (!HostReachesVram(device, devices))
      limit(0, "the GPU has no large BAR; enable resizable BAR in the firmware");
  }
  return state;
}

}  // namespace rocprofd::agent
