#include "agent-lib/sources/pc_sampling/sampling_api.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/hsa/other_profilers.h"
#include "agent-lib/sources/pc_sampling/overrun_guard.h"
#include "agent-lib/sources/pc_sampling/sampling_ioctl.h"

namespace rocprofd::agent {
namespace {

constexpr uint32_t kHostTrap = 1U << ROCPROFD_SAMPLING_HOST_TRAP;
constexpr uint32_t kStochastic = 1U << ROCPROFD_SAMPLING_STOCHASTIC;

// A driver offers a method on a GPU before it is safe there. These are the first versions of its
// sampling that rocprofiler-sdk accepts.
struct FirstSafeVersion {
  std::string_view architecture;  // The beginning of its name.
  uint32_t method;
  uint32_t major, minor;
};
constexpr FirstSafeVersion kFirstSafeVersions[] = {{"gfx94", kStochastic, 1, 3},
                                                   {"gfx95", kStochastic, 1, 4},
                                                   {"gfx90a", kHostTrap, 0, 1},
                                                   {"gfx94", kHostTrap, 0, 3},
                                                   {"gfx95", kHostTrap, 1, 2}};

void Limit(abi::SamplingState& state, uint32_t methods, const char* why) {
  if ((state.methods & ~methods) != 0) abi::SetText(state.why_no_more_methods, why);
  state.methods &= methods;
}

void LimitByDriverVersion(const Device& gpu, abi::SamplingState& state) {
  DriverRequest query{.operation = DriverRequest::kQuery, .gpu_id = gpu.gpu_id};
  if (AskDriver(query) != 0) return Limit(state, 0, "the driver does not say what it supports");
  for (const FirstSafeVersion& first : kFirstSafeVersions) {
    if (!gpu.architecture.starts_with(first.architecture) ||
        query.version >= (first.major << 16 | first.minor)) {
      continue;
    }
    char why[sizeof state.why_no_more_methods];
    std::snprintf(why, sizeof why,
                  "the driver's PC sampling is of version %u.%u, and %s on %s takes %u.%u; upgrade "
                  "the amdgpu module",
                  query.version >> 16, query.version & 0xffff,
                  first.method == kHostTrap ? "host_trap" : "stochastic", gpu.architecture.c_str(),
                  first.major, first.minor);
    Limit(state, ~first.method, why);
  }
}

void LimitByEnvironment(abi::SamplingState& state) {
  const char* disabled = std::getenv("HSA_DISABLE_PC_SAMPLING");
  if (disabled != nullptr && std::string_view(disabled) == "1") {
    Limit(state, 0, "it was started with HSA_DISABLE_PC_SAMPLING=1");
  }
  // ROCr does not check this limit. Below our buffer's size it lays its own out in another way,
  // which OverrunGuard does not cover, and which may have no room for a sample.
  const char* limit = std::getenv("HSA_PCS_MAX_DEVICE_BUFFER_SIZE");
  if (limit != nullptr && std::strtoul(limit, nullptr, 10) < OverrunGuard::kHoleBytes) {
    Limit(state, 0, "its HSA_PCS_MAX_DEVICE_BUFFER_SIZE is below 393216; start it without that");
  }
}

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

// The runtime's own version does not tell: Debian's build of 1.18 calls itself 1.1.
bool IsRocm7OrLater() {
  constexpr auto kAmdInterfaceMinorVersion = static_cast<hsa_system_info_t>(0x208);
  constexpr uint16_t kThatOfRocm7 = 11;
  uint16_t minor = 0;
  NEXT(hsa_system_get_info)(kAmdInterfaceMinorVersion, &minor);
  return minor >= kThatOfRocm7;
}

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
  auto limit = [&](uint32_t methods, const char* why) { Limit(state, methods, why); };
  if (iterate_configuration == nullptr) limit(0, "its runtime is older than ROCm 6.2");
  if (const char* rival = OtherProfilers::WhoIsKnownToDrive()) limit(0, rival);
  LimitByEnvironment(state);
  // Earlier runtimes list the method if the driver does, and then have no buffer for it.
  if (!IsRocm7OrLater()) {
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
    if (state.methods != 0) LimitByDriverVersion(device, state);
    if (!HostReachesVram(device, devices))
      limit(0, "the GPU has no large BAR; enable resizable BAR in the firmware");
  }
  return state;
}

}  // namespace rocprofd::agent
