#include "daemon/api/metrics/dispatch_counters.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "daemon/host/occupancy.h"
#include "daemon/process/queue_positions.h"

namespace rocprofd::daemon {

DispatchCounters::DispatchCounters(const MetricsOptions& options, std::set<uint32_t> gpu_ids)
    : traces_(options.dispatches),
      gpu_ids_(std::move(gpu_ids)),
      accounts_(options.kernel_names ? std::optional<size_t>(options.top_kernels) : std::nullopt) {}

void DispatchCounters::Add(const ProcessReading& process, uint64_t now_ns) {
  if (process.queues) AddWatched(process, now_ns);
  if (!process.work) return;
  AddFinished(process, now_ns);
  if (!process.is_running) return;
  for (const Backlog& backlog : process.work->backlogs) {
    if (!gpu_ids_.contains(backlog.gpu_id)) continue;
    auto& account = accounts_.Use(Workload::Of(*process.identity, backlog.gpu_id), now_ns);
    account.in_flight += backlog.dispatches;
    if (process.answers)
      account.oldest_age_ns = std::max(account.oldest_age_ns, Before(now_ns, backlog.since_ns));
  }
  if (process.work->unnamed.unseen().empty()) return;
  for (const uint32_t gpu_id : gpu_ids_) {
    if (std::ranges::count(process.description.gpu_ids(), gpu_id) != 0)
      ++unseen_[Workload::Of(*process.identity, gpu_id)];
  }
}

// Tracing knows more, except of work that came before it or goes round it.
void DispatchCounters::AddWatched(const ProcessReading& process, uint64_t now_ns) {
  if (process.work && process.work->unnamed.traced_from_start() &&
      process.work->unnamed.unseen().empty()) {
    return;
  }
  KernelNamer namer;
  const v1::Watch watch =
      LocateWork(*process.queues, std::bind_front(HasWaves, process.identity->id.pid), namer);
  for (const v1::WatchedQueue& queue : watch.queues()) {
    if (!gpu_ids_.contains(queue.gpu_id())) continue;
    auto& account = accounts_.Use(Workload::Of(*process.identity, queue.gpu_id()), now_ns);
    if (!process.work) account.in_flight += queue.in_flight();
    if (!process.answers || queue.in_flight() == 0) continue;
    account.oldest_age_ns =
        std::max(account.oldest_age_ns, Before(process.queues->taken_ns, queue.since_ns()));
  }
}

void DispatchCounters::AddFinished(const ProcessReading& process, uint64_t now_ns) {
  Counted& counted = counted_[process.description.key()];
  const uint64_t dropped = std::max(counted.dropped, process.work->unnamed.dropped());
  dropped_ += dropped - std::exchange(counted.dropped, dropped);

  KernelNamer namer;
  for (const uint32_t gpu_id : gpu_ids_) {
    WorkloadAccounts::Account* account = nullptr;
    for (const KernelTotal& total : process.work->totals) {
      if (total.gpu_id != gpu_id || total.calls == 0) continue;
      if (!account) account = &accounts_.Use(Workload::Of(*process.identity, gpu_id), now_ns);
      const auto [calls, ns] = std::exchange(counted.kernels[total.key()], {total.calls, total.ns});
      if (total.calls <= calls) continue;
      const KernelCounters more = {static_cast<double>(total.calls - calls),
                                   static_cast<double>(total.ns - ns) / kSecond};
      account->all_kernels += more;
      if (account->ranking) account->ranking->Add(total.NameBy(namer), more);
    }
  }
}

void DispatchCounters::Publish(uint64_t now_ns, DaemonReading& reading) {
  reading.workloads = accounts_.Publish(now_ns);
  reading.unseen_processes = std::exchange(unseen_, {});
  if (traces_) reading.dropped_from_metrics = dropped_;
}

}  // namespace rocprofd::daemon
