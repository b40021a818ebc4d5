#include "virtual-gpu/device/queue_incidents.h"

#include <hsa/amd_hsa_signal.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cinttypes>
#include <cstddef>
#include <utility>

#include "virtual-gpu/device/signals.h"

namespace rocprofd::vgpu {
namespace {

using Smi = SmiListeners::Event;

constexpr uint64_t kPagesPerMigration = 512;
constexpr int kFaultsPerStorm = 2000;

// What the firmware or the trap handler stores in a queue's inactive signal.
constexpr int64_t kNeedsScratch = 1, kScratchIsDone = 512;
constexpr int64_t kApertureCode = 0x2000'0000, kIllegalCode = 0x4000'0000, kTrapCode = 0x8000'0000;
// The driver's exceptions, each of which is a bit, counted from 1.
constexpr uint32_t kTrapException = 2, kIllegalException = 4, kApertureException = 6;

constexpr int kUserptrEviction = 1, kGpuFaultMigration = 1, kCpuUnmap = 2;
constexpr uint64_t kHotSpotThrottler = 0x4;

// How a queue's area for saving waves begins.
struct SaveAreaHeader {
  uint32_t unread[6];
  uint64_t error_address;
  uint32_t error_event;
};

}  // namespace

bool QueueIncidents::Admit(const AqlPacket& packet, bool is_at_read_index, uint64_t& start_ns) {
  if (!events_ && !device_.kernel_events.empty() &&
      AqlPacket::TypeOf(packet.common.header) == HSA_PACKET_TYPE_KERNEL_DISPATCH) {
    const auto kernel = device_.kernels.Find(packet.dispatch.kernel_object, memory_);
    events_.emplace();
    for (const auto& [pattern, event] : device_.kernel_events) {
      if (!kernel->internal && pattern.Matches(kernel->name)) events_->push_back(event);
    }
  }
  for (; !IsWaiting(); events_->pop_front()) {
    if (!events_ || events_->empty()) {
      events_.reset();
      start_ns = std::max({start_ns, resumed_ns_, device_.eviction.end_ns});
      return true;
    }
    if (!is_at_read_index) return false;
    Raise(events_->front(), packet.dispatch);
  }
  return false;
}

bool QueueIncidents::Release() {
  if (std::exchange(has_asked_for_scratch_, false) &&
      (ring_.Descriptor().queue_properties & AMD_QUEUE_PROPERTIES_USE_SCRATCH_ONCE)) {
    AskRuntime(kScratchIsDone);
  }
  return !awaits_runtime_ || !IsWaiting();
}

void QueueIncidents::Tick() {
  Eviction& eviction = device_.eviction;
  if (!eviction.is_on || NowNs() < eviction.end_ns) return;
  eviction.is_on = false;
  for (const GpuIdentity& gpu : device_.hardware.gpus) {
    // Some drivers end the line with a NUL where a failure would have its letter.
    device_.smi.Publish(gpu.gpu_id, Smi::kQueueRestore, "%" PRIu64 " -%d %x %c\n", eviction.end_ns,
                        getpid(), gpu.gpu_id, '\0');
  }
}

bool QueueIncidents::IsWaiting() {
  if (awaits_runtime_) {
    const uint64_t value =
        ring_.Descriptor().queue_inactive_signal.handle + offsetof(amd_signal_t, value);
    if (memory_.AtomicAt<int64_t>(value, "a queue's inactive signal") != 0) return true;
    awaits_runtime_ = false;
    resumed_ns_ = CeilToTick(NowNs());
  }
  if (paging_ && NowNs() >= paging_->end_ns) EndPaging();
  return is_halted_ || paging_ || device_.eviction.is_on;
}

void QueueIncidents::Raise(const KernelEvent& event, const hsa_kernel_dispatch_packet_t& packet) {
  const uint32_t gpu_id = memory_.gpu().gpu_id;
  switch (event.type) {
    case KernelEvent::Type::kScratch:
      if (packet.private_segment_size <= ring_.Descriptor().scratch_wave64_lane_byte_size) return;
      has_asked_for_scratch_ = true;
      return AskRuntime(kNeedsScratch);
    case KernelEvent::Type::kAccess:
      if (const uint64_t address = FirstArgument(packet); !memory_.Find(address, 1))
        FaultOn(address);
      return;
    case KernelEvent::Type::kIllegalInstruction:
      return FailWave(kIllegalCode, kIllegalException);
    case KernelEvent::Type::kApertureViolation:
      return FailWave(kApertureCode, kApertureException);
    case KernelEvent::Type::kTrap:
      return FailWave(kTrapCode, kTrapException);
    case KernelEvent::Type::kEvict:
      return Evict(event.duration_ns);
    case KernelEvent::Type::kPageFault:
      return BeginPaging(FirstArgument(packet) / kPageBytes, event.duration_ns);
    case KernelEvent::Type::kPageStorm:
      return device_.smi.PublishAtOnce(gpu_id, [&] {
        for (int i = 0; i < kFaultsPerStorm; ++i) {
          BeginPaging(FirstArgument(packet) / kPageBytes + i * kPagesPerMigration, 0);
          EndPaging();
        }
      });
    case KernelEvent::Type::kUnmap:
      return device_.smi.Publish(
          gpu_id, Smi::kUnmapFromGpu, "%" PRIu64 " -%d @%" PRIx64 "(%" PRIx64 ") %x %d\n", NowNs(),
          getpid(), FirstArgument(packet) / kPageBytes, kPagesPerMigration, gpu_id, kCpuUnmap);
    case KernelEvent::Type::kThrottle:
      return device_.smi.Publish(gpu_id, Smi::kThermalThrottle, "%" PRIx64 ":%" PRIx64 "\n",
                                 kHotSpotThrottler,
                                 device_.smi.Count(gpu_id, Smi::kThermalThrottle));
    case KernelEvent::Type::kReset:
      return Reset();
  }
}

void QueueIncidents::AskRuntime(int64_t request) {
  auto& signal = memory_.At<amd_signal_t>(ring_.Descriptor().queue_inactive_signal.handle,
                                          "a queue's inactive signal");
  StoreSignal(signal, request, memory_, device_.events);
  awaits_runtime_ = true;
}

void QueueIncidents::FaultOn(uint64_t address) {
  is_halted_ = true;
  const uint32_t gpu_id = memory_.gpu().gpu_id;
  device_.smi.Publish(gpu_id, Smi::kVmFault, "%x:%.15s\n", getpid(), program_invocation_short_name);
  device_.events.Raise(KFD_IOC_EVENT_MEMORY,
                       {.memory_exception_data = {.failure = {.NotPresent = 1},
                                                  .va = address / kPageBytes * kPageBytes,
                                                  .gpu_id = gpu_id}});
}

// A runtime that has enabled the driver's exceptions hears from the driver, and an older one from
// its own trap handler.
void QueueIncidents::FailWave(int64_t code_of_trap_handler, uint32_t exception) {
  is_halted_ = true;
  if (!device_.reports_exceptions) return AskRuntime(code_of_trap_handler);
  const auto& header =
      memory_.At<SaveAreaHeader>(ring_.addresses().save_area, "a queue's save area");
  // The driver writes through the process's own address.
  std::atomic_ref(*reinterpret_cast<uint64_t*>(header.error_address)) |= uint64_t{1}
                                                                         << (exception - 1);
  device_.events.Set(header.error_event);
}

void QueueIncidents::Evict(uint64_t duration_ns) {
  const uint64_t now_ns = CeilToTick(NowNs());
  device_.eviction = {.is_on = true, .end_ns = now_ns + RoundToTick(duration_ns)};
  for (const GpuIdentity& gpu : device_.hardware.gpus) {
    device_.smi.Publish(gpu.gpu_id, Smi::kQueueEviction, "%" PRIu64 " -%d %x %d\n", now_ns,
                        getpid(), gpu.gpu_id, kUserptrEviction);
  }
}

void QueueIncidents::Reset() {
  is_halted_ = true;
  const uint32_t gpu_id = memory_.gpu().gpu_id;
  const uint64_t number = device_.smi.Count(gpu_id, Smi::kPreReset);
  for (const Smi event : {Smi::kPreReset, Smi::kPostReset}) {
    device_.smi.Publish(gpu_id, event, "%" PRIx64 " HWS hang\n", number);
  }
  device_.events.Raise(KFD_IOC_EVENT_HW_EXCEPTION,
                       {.hw_exception_data = {.reset_type = KFD_HW_EXCEPTION_WHOLE_GPU_RESET,
                                              .reset_cause = KFD_HW_EXCEPTION_GPU_HANG,
                                              .memory_lost = 1,
                                              .gpu_id = gpu_id}});
}

void QueueIncidents::BeginPaging(uint64_t page, uint64_t duration_ns) {
  const uint32_t gpu_id = memory_.gpu().gpu_id;
  const uint64_t now_ns = CeilToTick(NowNs());
  paging_ = {page, now_ns + RoundToTick(duration_ns)};
  device_.smi.Publish(gpu_id, Smi::kPageFaultStart, "%" PRIu64 " -%d @%" PRIx64 "(%x) W\n", now_ns,
                      getpid(), page, gpu_id);
  device_.smi.Publish(gpu_id, Smi::kMigrateStart,
                      "%" PRIu64 " -%d @%" PRIx64 "(%" PRIx64 ") 0->%x 0:%x %d\n", now_ns, getpid(),
                      page, kPagesPerMigration, gpu_id, gpu_id, kGpuFaultMigration);
}

void QueueIncidents::EndPaging() {
  const uint32_t gpu_id = memory_.gpu().gpu_id;
  const auto [page, end_ns] = *std::exchange(paging_, std::nullopt);
  resumed_ns_ = end_ns;
  device_.smi.Publish(gpu_id, Smi::kMigrateEnd,
                      "%" PRIu64 " -%d @%" PRIx64 "(%" PRIx64 ") 0->%x %d 0\n", end_ns, getpid(),
                      page, kPagesPerMigration, gpu_id, kGpuFaultMigration);
  device_.smi.Publish(gpu_id, Smi::kPageFaultEnd, "%" PRIu64 " -%d @%" PRIx64 "(%x) M\n", end_ns,
                      getpid(), page, gpu_id);
}

uint64_t QueueIncidents::FirstArgument(const hsa_kernel_dispatch_packet_t& packet) const {
  return memory_.At<uint64_t>(reinterpret_cast<uint64_t>(packet.kernarg_address),
                              "a kernel's first argument");
}

}  // namespace rocprofd::vgpu
