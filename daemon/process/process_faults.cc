// What a process's agent says of a GPU fault, joined with the kernels that were in flight.
#include <algorithm>

#include "base/text.h"
#include "capture/gpu_faults.h"
#include "daemon/host/topology.h"
#include "daemon/process/process.h"
#include "daemon/process/queue_positions.h"
#include "daemon/process/work_summary.h"

namespace rocprofd::daemon {
namespace {

// The limits are low, since every session's account has the faults of each of its processes.
constexpr size_t kMaxFaults = 4;
constexpr int kMaxFaultKernels = 16;
constexpr size_t kMaxFaultNameBytes = 4 * kKB;  // For all the kernels of one fault.
// The end of the process waits this long for the names to be demangled.
constexpr uint64_t kMaxNamingNs = kSecond;
// A submission's time comes from another clock than the fault's.
constexpr uint64_t kClockErrorNs = 100 * kMicrosecond;

using FaultType = abi::GpuFault::Type;

v1::GpuFault::Allocation Converted(const abi::FaultAllocation& untrusted, uint64_t fault_ns) {
  v1::GpuFault::Allocation allocation;
  allocation.set_address(untrusted.address);
  allocation.set_bytes(untrusted.bytes);
  if (untrusted.gpu_id != abi::FaultAllocation::kUnknownOwner)
    allocation.set_gpu_id(untrusted.gpu_id);
  allocation.set_age_ns(Before(fault_ns, untrusted.made_ns));
  if (untrusted.freed_ns != 0) allocation.set_freed_ago_ns(Before(fault_ns, untrusted.freed_ns));
  return allocation;
}

v1::GpuFault Converted(const abi::GpuFault& untrusted) {
  v1::GpuFault fault;
  fault.set_type(static_cast<v1::GpuFault::Type>(untrusted.type));
  fault.set_gpu_id(untrusted.gpu_id);
  fault.set_code(untrusted.code);
  fault.set_reason(capture::GpuFaultReason(fault.type(), untrusted.code));
  if (untrusted.type == FaultType::kQueueError) {
    fault.set_queue_id(untrusted.queue_id);
  } else if (untrusted.type != FaultType::kHardwareException) {
    fault.set_address(untrusted.address);
    if (untrusted.nearest.bytes != 0)
      *fault.mutable_nearest() = Converted(untrusted.nearest, untrusted.time_ns);
    if (untrusted.freed.bytes != 0)
      *fault.mutable_freed() = Converted(untrusted.freed, untrusted.time_ns);
  }
  return fault;
}

bool MayHaveCaused(const v1::GpuFault& fault, uint32_t gpu_id, uint32_t queue_id) {
  return fault.kernels_size() < kMaxFaultKernels &&
         (fault.has_queue_id() ? queue_id == fault.queue_id() : gpu_id == fault.gpu_id());
}

// Adds the kernels that may have caused the fault, and returns their names. A kernel that seems to
// wait at a barrier is among them, since a read index may lag behind its queue, and the culprit
// must not be left out.
std::vector<NamePtr> AddKernels(const std::vector<Backlog>& backlogs, v1::GpuFault& fault) {
  std::vector<NamePtr> names;
  for (const Backlog& backlog : backlogs) {
    if (!MayHaveCaused(fault, backlog.gpu_id, backlog.queue_id) ||
        backlog.submit_ns > fault.time_ns() + kClockErrorNs) {
      continue;
    }
    v1::GpuFault::Kernel& kernel = *fault.add_kernels();
    kernel.set_queue_id(backlog.queue_id);
    kernel.set_dispatch_id(backlog.first_id);
    kernel.set_behind(backlog.dispatches - 1);
    names.push_back(backlog.kernel);
  }
  return names;
}

template <typename NameOf>
void NameKernels(const std::vector<NamePtr>& names, NameOf name_of, v1::GpuFault& fault) {
  for (int i = 0; i < fault.kernels_size(); ++i) {
    if (!names[i]) continue;
    fault.mutable_kernels(i)->set_name(
        ValidUtf8(name_of(names[i]).substr(0, kMaxFaultNameBytes / names.size())));
  }
}

// Without a trace, the queues' rings tell. Where they leave two kernels, both are listed.
void AddWatchedKernels(const QueueReading& queues, KernelNamer& namer, v1::GpuFault& fault) {
  auto waves_are_unknown = [](uint32_t) { return std::optional<bool>(); };
  const v1::Watch watch = LocateWork(queues, waves_are_unknown, namer);
  for (const v1::WatchedQueue& queue : watch.queues()) {
    for (const std::string& name : {queue.kernel_before(), queue.kernel()}) {
      if (name.empty() || !MayHaveCaused(fault, queue.gpu_id(), queue.queue_id())) continue;
      v1::GpuFault::Kernel& kernel = *fault.add_kernels();
      kernel.set_name(name);
      kernel.set_queue_id(queue.queue_id());
    }
  }
  for (v1::GpuFault::Kernel& kernel : *fault.mutable_kernels())
    kernel.set_name(ValidUtf8(kernel.name().substr(0, kMaxFaultNameBytes / fault.kernels_size())));
}

// It demangles and reads sysfs, so it is for a worker.
v1::GpuFault WithNamesAndIndices(v1::GpuFault fault, const std::vector<NamePtr>& names,
                                 const QueueReading& queues) {
  KernelNamer namer;
  NameKernels(
      names, [&](const NamePtr& name) { return namer.NameOf(name); }, fault);
  if (!fault.was_traced()) AddWatchedKernels(queues, namer, fault);
  const v1::Node node = ReadNode();
  auto add_index = [&](auto& message) {
    const auto gpu = std::ranges::find(node.gpus(), message.gpu_id(), &v1::Gpu::gpu_id);
    if (gpu != node.gpus().end()) message.set_gpu_index(gpu->index());
  };
  add_index(fault);
  if (fault.has_nearest()) add_index(*fault.mutable_nearest());
  if (fault.has_freed()) add_index(*fault.mutable_freed());
  return fault;
}

}  // namespace

void Process::OnGpuFault(const abi::GpuFault& fault_untrusted, QueueReading queues) {
  if (model_.gpu_faults.size() >= kMaxFaults || fault_untrusted.type < FaultType::kMemoryFault ||
      fault_untrusted.type > FaultType::kMemoryError) {
    return;
  }
  const uint64_t now_ns = services_.loop.NowNs();
  v1::GpuFault& fault = model_.gpu_faults.emplace_back(Converted(fault_untrusted));
  fault.set_time_ns(std::min(fault_untrusted.time_ns, now_ns));
  fault.set_was_traced(producer_->kinds() & abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH));
  std::vector<NamePtr> names;
  if (fault.was_traced() && fault_untrusted.type != FaultType::kMemoryError)
    names = AddKernels(BacklogsOf(model_), fault);
  NameKernels(
      names, [](const NamePtr& name) { return name->text(); }, fault);
  ++revision_;

  naming_until_ns_ = now_ns + kMaxNamingNs;
  services_.loop.Offload(
      "faults/" + tenant().account(), lifetime_,
      [fault, names, queues = std::move(queues)] {
        return WithNamesAndIndices(fault, names, queues);
      },
      [this, index = model_.gpu_faults.size() - 1](const v1::GpuFault& named) {
        model_.gpu_faults[index] = named;
        if (index + 1 == model_.gpu_faults.size()) naming_until_ns_ = 0;
        ++revision_;
        task_.Wake();
      });
}

}  // namespace rocprofd::daemon
