#include "virtual-gpu/device/aql_queue.h"

#include <hsa/amd_hsa_queue.h>
#include <hsa/amd_hsa_signal.h>

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <utility>

#include "virtual-gpu/device/fault.h"
#include "virtual-gpu/device/signals.h"
#include "virtual-gpu/device/workgroups.h"

namespace rocprofd::vgpu {
namespace {

constexpr uint64_t kMaxWorkgroupSize = 1024;
// A scalar load needs 4 bytes. HSA asks for 16, but LLVM's OpenMP runtime gives less, and runs.
constexpr uint64_t kKernargAlignment = 4;
// A late slot is held this long, so that the host sees the signal first.
constexpr uint64_t kLateReleaseNs = 1'000'000;

uint64_t KernargAddress(const hsa_kernel_dispatch_packet_t& packet) {
  return reinterpret_cast<uint64_t>(packet.kernarg_address);
}

void CheckFences(uint16_t header) {
  if (std::max(AqlPacket::AcquireScopeOf(header), AqlPacket::ReleaseScopeOf(header)) >
      HSA_FENCE_SCOPE_SYSTEM) {
    Fault("invalid AQL packet: header %#x has a fence scope that does not exist", header);
  }
}

void CheckLaunch(const hsa_kernel_dispatch_packet_t& packet, const Kernel& kernel,
                 const Architecture& architecture, const GpuMemory& memory) {
  const auto require = [&](bool condition, const char* problem) {
    if (!condition) Fault("invalid dispatch packet: %s, for %s", problem, kernel.name.c_str());
  };
  const uint64_t workgroup_size = WorkgroupSize(packet);
  require(packet.setup % (1 << HSA_KERNEL_DISPATCH_PACKET_SETUP_WIDTH_DIMENSIONS) != 0,
          "it has no dimensions");
  require(workgroup_size > 0, "its workgroup is empty");
  require(workgroup_size <= kMaxWorkgroupSize, "its workgroup is too large");
  require(packet.group_segment_size <= architecture.lds_bytes, "it asks for too much LDS");
  if (kernel.kernarg_bytes > 0) {
    require(KernargAddress(packet) % kKernargAlignment == 0, "its arguments are misaligned");
    memory.Bytes(KernargAddress(packet), kernel.kernarg_bytes, "a kernel's argument block");
  }
}

uint64_t DurationNs(const KernelTime& time, uint64_t kernarg_address, const GpuMemory& memory) {
  if (time.kind == KernelTime::Kind::kForever) return kNever;
  const uint64_t duration_ns = time.kind == KernelTime::Kind::kFixed
                                   ? time.fixed_ns
                                   : memory.At<uint64_t>(kernarg_address, "a kernel's duration");
  return duration_ns > kNever / 2 ? kNever : RoundToTick(duration_ns);
}

uint64_t EndNs(uint64_t from_ns, uint64_t duration_ns) {
  return duration_ns == kNever ? kNever : from_ns + duration_ns;
}

hsa_signal_value_t ValueOf(hsa_signal_t signal, const GpuMemory& memory) {
  return memory.AtomicAt<hsa_signal_value_t>(signal.handle + offsetof(amd_signal_t, value),
                                             "a barrier's dependency");
}

bool HasDependencies(const hsa_barrier_and_packet_t& packet) {
  return std::ranges::any_of(packet.dep_signal, &hsa_signal_t::handle);
}

bool IsMet(const AmdBarrierValuePacket& packet, const GpuMemory& memory) {
  if (packet.signal.handle == 0) return true;
  const hsa_signal_value_t value = ValueOf(packet.signal, memory) & packet.mask;
  switch (packet.condition) {
    case HSA_SIGNAL_CONDITION_EQ:
      return value == packet.value;
    case HSA_SIGNAL_CONDITION_NE:
      return value != packet.value;
    case HSA_SIGNAL_CONDITION_LT:
      return value < packet.value;
    case HSA_SIGNAL_CONDITION_GTE:
      return value >= packet.value;
    default:
      Fault("invalid barrier-value packet: condition %u", packet.condition);
  }
}

}  // namespace

bool AqlQueue::Step() {
  if (ReleaseLateSlots()) return true;
  incidents_.Tick();
  ring_.NoticeValidPackets();
  if (!running_ && (ring_.empty() || !Start())) return false;
  if (pm4_program_) {
    if (!pm4_program_->Resume()) return false;
    pm4_program_.reset();
    running_->end_ns = CeilToTick(NowNs());
  }
  const uint64_t now_ns = NowNs();
  if (waves_) waves_->Trap(std::min(now_ns, running_->end_ns.value_or(kNever)), device_.events);
  if (!running_->end_ns) {
    if (IsWaiting(*running_)) return false;
    running_->end_ns = EndNs(CeilToTick(NowNs()), running_->duration_ns);
  }
  if (now_ns < *running_->end_ns || !incidents_.Release()) return false;
  waves_.reset();
  Retire(*running_);
  running_.reset();
  return true;
}

uint64_t AqlQueue::DeadlineNs() const {
  return std::min(running_ ? running_->end_ns.value_or(kNever) : kNever,
                  late_releases_ns_.empty() ? kNever : late_releases_ns_.front());
}

bool AqlQueue::Start() {
  RunningPacket next = {.packet = ring_.Front(),
                        .start_ns = std::max(ring_.front_seen_ns(), previous_end_ns_)};
  if (next.packet.IsExtDispatch()) {
    if (const hsa_signal_t dependency = next.packet.ext_dispatch.dependency;
        dependency.handle != 0) {
      if (ValueOf(dependency, memory_) != 0) return false;
      next.start_ns = std::max(next.start_ns, CeilToTick(NowNs()));
    }
    next.packet.dispatch = next.packet.ext_dispatch.AsPlainDispatch();
  }
  if (!incidents_.Admit(next.packet, late_releases_ns_.empty(), next.start_ns)) return false;
  running_ = std::move(next);
  Launch();
  // ROCr 5 reuses its command buffer as soon as the read index has passed the packet that names it.
  if (device_.queue_behaviour.read_index == ReadIndex::kEarly && !pm4_program_) {
    running_->is_in_ring = false;
    LeaveRing();
  }
  return true;
}

void AqlQueue::Launch() {
  const AqlPacket& packet = running_->packet;
  CheckFences(packet.common.header);
  // Invalidating the cache writes it back too.
  if (AqlPacket::AcquireScopeOf(packet.common.header) == HSA_FENCE_SCOPE_SYSTEM) {
    device_.dirty_pages.WriteBack(memory_.gpu().index);
  }
  switch (AqlPacket::TypeOf(packet.common.header)) {
    case HSA_PACKET_TYPE_KERNEL_DISPATCH:
      StartKernel(*running_);
      return;
    case HSA_PACKET_TYPE_BARRIER_AND:
      if (!HasDependencies(packet.barrier)) {
        running_->end_ns = running_->start_ns + running_->duration_ns;
      }
      return;
    case HSA_PACKET_TYPE_BARRIER_OR:
      return;
    case HSA_PACKET_TYPE_VENDOR_SPECIFIC:
      if (packet.common.amd_format == AmdFormat::kBarrierValue) return;
      if (packet.common.amd_format != AmdFormat::kPm4) break;
      pm4_program_.emplace(packet.pm4.jump, memory_, device_, perfcount_enable_);
      return;
    default:
      break;
  }
  Fault("invalid AQL packet: header %#x, format %u", packet.common.header,
        static_cast<uint32_t>(packet.common.amd_format));
}

void AqlQueue::StartKernel(RunningPacket& running) {
  const hsa_kernel_dispatch_packet_t& packet = running.packet.dispatch;
  running.kernel = device_.kernels.Find(packet.kernel_object, memory_);
  const Kernel& kernel = *running.kernel;
  CheckLaunch(packet, kernel, device_.hardware.architecture, memory_);
  running.duration_ns = DurationNs(kernel.time, KernargAddress(packet), memory_);

  uint64_t end_ns = EndNs(running.start_ns, running.duration_ns);
  if (kernel.emulation) {
    kernel.emulation(memory_, KernargAddress(packet));
    end_ns = std::max(end_ns, CeilToTick(NowNs()));
  }
  if (kernel.rendezvous) {
    running.rendezvous_generation = kernel.rendezvous->Arrive();
  } else {
    running.end_ns = end_ns;
  }
  waves_.emplace(device_.waves, memory_,
                 RunningKernel{running.start_ns, running.end_ns.value_or(kNever), kernel.pcs},
                 ring_.front_slot());
}

bool AqlQueue::IsWaiting(const RunningPacket& running) const {
  const auto& dependencies = running.packet.barrier.dep_signal;
  switch (AqlPacket::TypeOf(running.packet.common.header)) {
    case HSA_PACKET_TYPE_KERNEL_DISPATCH:
      return !running.kernel->rendezvous->IsComplete(running.rendezvous_generation);
    case HSA_PACKET_TYPE_BARRIER_AND:
      return std::ranges::any_of(dependencies, [&](hsa_signal_t signal) {
        return signal.handle != 0 && ValueOf(signal, memory_) != 0;
      });
    case HSA_PACKET_TYPE_BARRIER_OR:
      return std::ranges::none_of(dependencies, [&](hsa_signal_t signal) {
        return signal.handle != 0 && ValueOf(signal, memory_) == 0;
      });
    default:
      return !IsMet(running.packet.barrier_value, memory_);
  }
}

// Whoever sees the signal drop also sees the log line and the timestamps. So does whoever sees the
// read index move, unless that is early.
void AqlQueue::Retire(const RunningPacket& running) {
  const amd_queue_t& queue = ring_.Descriptor();
  previous_end_ns_ = *running.end_ns;
  if (running.kernel) {
    device_.log.Append({.gpu_id = memory_.gpu().gpu_id,
                        .queue_id = queue.hsa_queue.id,
                        .quoted_kernel = running.kernel->quoted_name,
                        .start_ns = running.start_ns,
                        .end_ns = *running.end_ns,
                        .packet = running.packet.dispatch,
                        .internal = running.kernel->internal});
    device_.counter_units.Of(memory_.gpu())
        .OnKernelEnded({running.kernel->counts, running.packet.dispatch, perfcount_enable_,
                        running.start_ns, *running.end_ns});
    if (TraceUnit* unit = device_.trace_units.Find(memory_.gpu())) {
      unit->OnKernelEnded(*running.kernel, running.packet.dispatch, running.start_ns,
                          *running.end_ns);
    }
  }

  const uint64_t handle = running.packet.common.completion_signal.handle;
  amd_signal_t* signal =
      handle ? &memory_.At<amd_signal_t>(handle, "a completion signal") : nullptr;
  if (signal && (queue.queue_properties & AMD_QUEUE_PROPERTIES_ENABLE_PROFILING)) {
    signal->start_ts = ToTicks(running.start_ns);
    signal->end_ts = ToTicks(*running.end_ns);
  }

  if (AqlPacket::ReleaseScopeOf(running.packet.common.header) == HSA_FENCE_SCOPE_SYSTEM) {
    device_.dirty_pages.WriteBack(memory_.gpu().index);
  } else {
    device_.dirty_pages.CloseToHost(memory_.gpu().index);
  }
  if (running.is_in_ring) LeaveRing();
  if (signal) DecrementSignal(*signal, memory_, device_.events);
}

void AqlQueue::LeaveRing() {
  ring_.PopFront();
  if (device_.queue_behaviour.read_index == ReadIndex::kLate) {
    late_releases_ns_.push_back(NowNs() + kLateReleaseNs);
  } else {
    ring_.ReleaseSlot();
  }
}

bool AqlQueue::ReleaseLateSlots() {
  if (late_releases_ns_.empty()) return false;
  const uint64_t now_ns = NowNs();
  if (now_ns < late_releases_ns_.front()) return false;
  const bool is_mapped = ring_.IsMapped();
  while (!late_releases_ns_.empty() && late_releases_ns_.front() <= now_ns) {
    late_releases_ns_.pop_front();
    if (is_mapped) ring_.ReleaseSlot();
  }
  return true;
}

}  // namespace rocprofd::vgpu
