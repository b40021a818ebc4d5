#include "virtual-gpu/driver/driver.h"

#include <linux/kfd_ioctl.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdlib>
#include <string_view>
#include <vector>

#include "virtual-gpu/device/clock.h"
#include "virtual-gpu/node/environment.h"

namespace rocprofd::vgpu {
namespace {

// The first version with PC sampling.
constexpr kfd_ioctl_get_version_args kVersion = {.major_version = 1, .minor_version = 16};

// This ioctl is newer than Debian's kernel headers.
struct RuntimeEnableArgs {
  uint64_t r_debug;
  uint32_t mode_mask;
  uint32_t capabilities_mask;
};
constexpr unsigned long kRuntimeEnable = AMDKFD_IOWR(0x25, RuntimeEnableArgs);

template <typename Rule>
std::vector<Rule> RulesFrom(const char* variable) {
  std::vector<Rule> rules;
  const char* value = getenv(variable);
  for (std::string_view rest = value ? value : ""; !rest.empty();) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rules.push_back(Rule::Parse(line));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  }
  return rules;
}

template <typename Args>
Args& As(void* argument) {
  return *static_cast<Args*>(argument);
}

int SetXnackMode(kfd_ioctl_set_xnack_mode_args& args) {
  if (args.xnack_enabled > 0) return EPERM;
  args.xnack_enabled = 0;  // A negative value is a query.
  return 0;
}

}  // namespace

Driver::Driver(const Node& node)
    : device_{.hardware = node.ReadHardware(),
              .queue_behaviour = QueueBehaviour::FromEnvironment(),
              .kernels = KernelCatalog(node, RulesFrom<KernelTimeRule>(kKernelTimesVariable),
                                       RulesFrom<RendezvousRule>(kRendezvousVariable),
                                       RulesFrom<PcWeightsRule>(kPcWeightsVariable),
                                       RulesFrom<CountsRule>(kCountsVariable)),
              .log = DispatchLog(getenv(kLogVariable)),
              .counter_units = CounterUnits(node),
              .trace_units = TraceUnits(node),
              .waves = WaveLauncher(node),
              .kernel_events = RulesFrom<KernelEventRule>(kKernelEventsVariable),
              .smi = SmiListeners(node)},
      sysfs_(node, device_.hardware),
      memory_(device_, engine_, sysfs_, shared_buffers_),
      buffer_objects_(device_, engine_, shared_buffers_),
      queues_(device_, engine_, sysfs_),
      sampling_(node, device_, engine_) {}

int Driver::Ioctl(unsigned long request, void* argument) {
  if (!argument) return EFAULT;
  if (request == DRM_IOCTL_AMDGPU_GEM_MMAP) {
    return buffer_objects_.GetMmapOffset(As<drm_amdgpu_gem_mmap>(argument));
  }
  // Only the number counts, as in the real driver: arguments have grown between versions.
  switch (_IOC_NR(request)) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION):
      As<kfd_ioctl_get_version_args>(argument) = kVersion;
      return 0;
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS):
      return GetClockCounters(As<kfd_ioctl_get_clock_counters_args>(argument));
    case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE):
      return SetXnackMode(As<kfd_ioctl_set_xnack_mode_args>(argument));
    case _IOC_NR(AMDKFD_IOC_GET_TILE_CONFIG):
      As<kfd_ioctl_get_tile_config_args>(argument).num_tile_configs = 0;
      As<kfd_ioctl_get_tile_config_args>(argument).num_macro_tile_configs = 0;
      return 0;
    case _IOC_NR(kRuntimeEnable):
      As<RuntimeEnableArgs>(argument).capabilities_mask = 0;
      device_.reports_exceptions = true;
      return 0;

    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW):
      return memory_.GetApertures(As<kfd_ioctl_get_process_apertures_new_args>(argument));
    case _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY):
      return memory_.GetAvailable(As<kfd_ioctl_get_available_memory_args>(argument));
    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU):
      return memory_.Allocate(As<kfd_ioctl_alloc_memory_of_gpu_args>(argument));
    case _IOC_NR(AMDKFD_IOC_FREE_MEMORY_OF_GPU):
      return memory_.Free(As<kfd_ioctl_free_memory_of_gpu_args>(argument));
    case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU):
      return memory_.SetMapped(As<kfd_ioctl_map_memory_to_gpu_args>(argument), true);
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU):
      return memory_.SetMapped(As<kfd_ioctl_map_memory_to_gpu_args>(argument), false);

    case _IOC_NR(kExportDmabuf):
      return memory_.ExportDmabuf(As<ExportDmabufArgs>(argument));
    case _IOC_NR(AMDKFD_IOC_GET_DMABUF_INFO):
      return memory_.DescribeDmabuf(As<kfd_ioctl_get_dmabuf_info_args>(argument));
    case _IOC_NR(AMDKFD_IOC_IMPORT_DMABUF):
      return memory_.ImportDmabuf(As<kfd_ioctl_import_dmabuf_args>(argument));
    case _IOC_NR(kIpcExport):
      return memory_.ExportIpc(As<IpcExportArgs>(argument));
    case _IOC_NR(kIpcImport):
      return memory_.ImportIpc(As<IpcImportArgs>(argument));

    case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE):
      return queues_.Create(As<kfd_ioctl_create_queue_args>(argument));
    case _IOC_NR(AMDKFD_IOC_UPDATE_QUEUE):
      return queues_.Update(As<kfd_ioctl_update_queue_args>(argument));
    case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE):
      return queues_.Destroy(As<kfd_ioctl_destroy_queue_args>(argument).queue_id);

    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT):
      return device_.events.Create(As<kfd_ioctl_create_event_args>(argument));
    case _IOC_NR(AMDKFD_IOC_DESTROY_EVENT):
      return device_.events.Destroy(As<kfd_ioctl_destroy_event_args>(argument).event_id);
    case _IOC_NR(AMDKFD_IOC_SET_EVENT):
      return device_.events.Set(As<kfd_ioctl_set_event_args>(argument).event_id);
    case _IOC_NR(AMDKFD_IOC_RESET_EVENT):
      return device_.events.Reset(As<kfd_ioctl_reset_event_args>(argument).event_id);
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS):
      engine_.Wake();  // Whoever waits has probably just rung a doorbell.
      return device_.events.Wait(As<kfd_ioctl_wait_events_args>(argument));
    case _IOC_NR(AMDKFD_IOC_SMI_EVENTS): {
      auto& args = As<kfd_ioctl_smi_events_args>(argument);
      return hardware().FindGpu(args.gpuid) ? device_.smi.Open(args) : EINVAL;
    }

    case ProfilerLock::kIoctlNumber:
      return profiler_lock_.Control(static_cast<uint32_t*>(argument));
    case _IOC_NR(AMDKFD_IOC_SET_TRAP_HANDLER):
      return sampling_.SetTrapHandler(As<kfd_ioctl_set_trap_handler_args>(argument));
    case _IOC_NR(kPcSample):
      return sampling_.Control(As<PcSampleArgs>(argument));

    // The following ioctls affect only how kernels execute, so they are checked and have no effect.
    case _IOC_NR(AMDKFD_IOC_ACQUIRE_VM):
      return CheckGpu(As<kfd_ioctl_acquire_vm_args>(argument).gpu_id);
    case _IOC_NR(AMDKFD_IOC_SET_MEMORY_POLICY):
      return CheckGpu(As<kfd_ioctl_set_memory_policy_args>(argument).gpu_id);
    case _IOC_NR(AMDKFD_IOC_SET_SCRATCH_BACKING_VA):
      return CheckGpu(As<kfd_ioctl_set_scratch_backing_va_args>(argument).gpu_id);
    case _IOC_NR(AMDKFD_IOC_SET_CU_MASK):
      return queues_.CheckExists(As<kfd_ioctl_set_cu_mask_args>(argument).queue_id);
    case _IOC_NR(AMDKFD_IOC_ALLOC_QUEUE_GWS):
      return queues_.CheckExists(As<kfd_ioctl_alloc_queue_gws_args>(argument).queue_id);

    default:
      return EINVAL;
  }
}

void* Driver::Map(void* address, size_t size, int protection, int flags, uint64_t offset) {
  if (SharedBuffers::IsMmapOffset(offset)) {
    return memory_.MapForHost(address, size, protection, flags & MAP_FIXED, offset);
  }
  // Private, so that a forked child cannot reach its parent's GPU.
  void* mapping = mmap(address, size, protection,
                       (flags & MAP_FIXED) | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (mapping == MAP_FAILED || !QueueManager::IsDoorbellOffset(offset)) return mapping;
  if (const int error = queues_.AttachDoorbells(offset, mapping, size)) {
    munmap(mapping, size);
    errno = error;
    return MAP_FAILED;
  }
  return mapping;
}

int Driver::CheckGpu(uint32_t gpu_id) const { return hardware().FindGpu(gpu_id) ? 0 : EINVAL; }

int Driver::GetClockCounters(kfd_ioctl_get_clock_counters_args& args) const {
  // One reading serves both counters: a gap between two would skew every translated time.
  args.system_clock_counter = FloorToTick(NowNs());
  args.gpu_clock_counter = hardware().FindGpu(args.gpu_id) ? ToTicks(args.system_clock_counter) : 0;
  args.cpu_clock_counter = NowNs(CLOCK_MONOTONIC_RAW);
  args.system_clock_freq = kNsPerSecond;
  return 0;
}

}  // namespace rocprofd::vgpu
