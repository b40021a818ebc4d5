#include "daemon/jobs/process_sample.h"

#include <algorithm>

#include "daemon/process/process.h"
#include "daemon/process/work_summary.h"

namespace rocprofd::daemon {
namespace {

// More than a summary lists, since one kernel has a total for each GPU.
constexpr size_t kKernels = 32;
// The kernel takes seconds to free the memory of a large process, and only then tells its status.
constexpr uint64_t kCauseTimeoutNs = 30 * kSecond;

}  // namespace

ProcessSample ProcessSample::Of(const Process& process, uint64_t now_ns) {
  const ProcessModel& model = process.model();
  ProcessSample sample;
  sample.identity = model.identity;
  sample.key = process.key();
  sample.met_ns = model.recorded.from_ns;
  sample.ending = model.ending;
  sample.death = model.death;
  if (!process.has_had_agent()) {
    const auto& gpu_ids = model.description.gpu_ids();
    sample.queue_gpu_ids.assign(gpu_ids.begin(), gpu_ids.end());
    return sample;
  }
  sample.awaits_cause = model.ending && model.ending->cause_case() == v1::Ending::CAUSE_NOT_SET &&
                        !model.death && !model.ended_unobserved &&
                        now_ns < model.ending->time_ns() + kCauseTimeoutNs;

  const WorkSummary summary = WorkSummary::Of(model, abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH));
  const bool is_followed =
      (process.followed_kinds() & abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH)) != 0 &&
      (process.producer() != nullptr || process.has_ended());
  sample.is_traced = is_followed && summary.unnamed.unseen().empty();
  sample.counted_since_ns = model.progress.counted_since_ns();
  sample.losses = summary.unnamed.dropped() + model.progress.untimed_dispatches();
  const auto& busy_times = model.progress.busy_times();
  for (const auto& [gpu_id, busy] : busy_times) sample.work[gpu_id].busy_ns = busy.ns();
  const uint64_t until_ns = model.ending ? model.ending->time_ns() : now_ns;
  for (const Backlog& backlog : summary.backlogs) {
    if (!is_followed || backlog.dispatches == 0) continue;
    const auto busy = busy_times.find(backlog.gpu_id);
    const uint64_t since_ns =
        std::max(backlog.since_ns, busy != busy_times.end() ? busy->second.until_ns() : 0);
    uint64_t& in_flight_ns = sample.work[backlog.gpu_id].in_flight_ns;
    in_flight_ns = std::max(in_flight_ns, Before(until_ns, since_ns));
  }
  sample.kernels.resize(std::min(kKernels, summary.totals.size()));
  std::ranges::partial_sort_copy(summary.totals, sample.kernels, std::greater(), &KernelTotal::ns,
                                 &KernelTotal::ns);
  return sample;
}

}  // namespace rocprofd::daemon
