#include "daemon/metrics/dispatch_meter.h"

#include <algorithm>
#include <optional>

#include "rocprofd/abi/clock.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kAnswerPatienceNs = 2 * kSecond;

}  // namespace

DispatchMeter::DispatchMeter(const MetricsOptions& options, Activities& activities,
                             std::set<uint32_t> gpu_ids)
    : activities_(activities),
      gpu_ids_(std::move(gpu_ids)),
      accounts_(options.kernel_names ? std::optional<size_t>(options.top_kernels) : std::nullopt) {
  activities.OnEachGone([this](const TrackedProcess& process) {
    BookEnded(process, abi::BoottimeNs());
    booked_.erase(process.process().key());
  });
}

std::vector<WorkloadFigures> DispatchMeter::Read(std::set<uint32_t> gpu_ids, uint64_t now_ns) {
  gpu_ids_ = std::move(gpu_ids);
  for (const TrackedProcess& process : activities_.all()) {
    if (process.producer() == nullptr) continue;
    BookEnded(process, now_ns);
    BookInFlight(process, now_ns);
  }
  return accounts_.Publish(now_ns);
}

std::map<Workload, uint32_t> DispatchMeter::CountUnseen() const {
  std::map<Workload, uint32_t> counts;
  for (const TrackedProcess& process : activities_.all()) {
    if (process.producer() == nullptr || !process.has_unseen_work()) continue;
    for (const uint32_t gpu_id : gpu_ids_) {
      if (std::ranges::count(process.process().gpu_ids(), gpu_id) == 0) continue;
      ++counts[Workload::Of(process.identity(), gpu_id)];
    }
  }
  return counts;
}

void DispatchMeter::BookEnded(const TrackedProcess& process, uint64_t now_ns) {
  Booked& booked = booked_[process.process().key()];
  dropped_ += process.work().dropped() - std::exchange(booked.dropped, process.work().dropped());

  const KernelTable& kernels = process.work().kernels();
  for (const uint32_t gpu_id : gpu_ids_) {
    WorkloadAccounts::Account* account = nullptr;
    for (const auto& [gpu_and_kernel, total] : kernels.totals()) {
      if (gpu_and_kernel.first != gpu_id) continue;
      if (!account) account = &accounts_.Use(Workload::Of(process.identity(), gpu_id), now_ns);
      const auto before = std::exchange(booked.by_gpu_and_kernel[gpu_and_kernel], total);
      if (total.calls == before.calls) continue;
      const KernelCounters more = {static_cast<double>(total.calls - before.calls),
                                   static_cast<double>(total.ns - before.ns) / kSecond};
      account->all_kernels += more;
      if (account->ranking) account->ranking->Add(kernels.NameOf(gpu_and_kernel.second), more);
    }
  }
}

void DispatchMeter::BookInFlight(const TrackedProcess& process, uint64_t now_ns) {
  if (process.work().dispatches_in_flight() == 0) return;
  // A GPU carries on while its process is stopped, so only an agent that answers vouches for an
  // age.
  Booked& booked = booked_[process.process().key()];
  if (process.producer()->HasSynced(booked.sync)) {
    booked.sync = process.producer()->RequestSync();
    booked.sync_requested_ns = now_ns;
  }
  const bool answers = now_ns < booked.sync_requested_ns + kAnswerPatienceNs;

  const v1::Work work = process.work().Describe({}, 0);
  for (const v1::QueueActivity& queue : work.queues()) {
    if (!gpu_ids_.contains(queue.gpu_id())) continue;
    auto& account = accounts_.Use(Workload::Of(process.identity(), queue.gpu_id()), now_ns);
    account.in_flight += queue.in_flight();
    if (answers && queue.since_ns() < now_ns) {
      account.oldest_age_ns = std::max(account.oldest_age_ns, now_ns - queue.since_ns());
    }
  }
}

}  // namespace rocprofd::daemon
