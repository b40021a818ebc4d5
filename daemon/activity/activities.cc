#include "daemon/activity/activities.h"

#include <algorithm>
#include <utility>

namespace rocprofd::daemon {
namespace {

constexpr abi::KindSet kDispatches = abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH);
constexpr abi::KindSet kAllWork =
    kDispatches | abi::KindBit(ROCPROFD_KIND_MEMORY_COPY) | abi::KindBit(ROCPROFD_KIND_MARKER);

}  // namespace

Activities::Activities(const Options& options, Producers& producers)
    : options_(options), ledger_(producers.ledger()) {
  producers.OnEachNew([this](Producer& producer) { OnNew(producer); });
}

void Activities::OnNew(Producer& producer) {
  // It has reconnected, or become another program.
  std::erase_if(entries_, [&](const auto& entry) {
    return entry.second.process->identity().id == producer.identity().id;
  });
  if (traces_always()) Follow(producer, kNever);
}

void Activities::Follow(Producer& producer, uint64_t until_ns) {
  if (producer.passive()) return;
  Entry& entry = entries_[producer.key()];
  if (entry.process == nullptr) {
    const bool only_metrics = options_.metrics.dispatches && !options_.flight_recorder.enabled;
    entry.process = std::make_unique<TrackedProcess>(
        producer, ledger_, only_metrics ? kDispatches : kAllWork,
        [this](const TrackedProcess& process) { OnGone(process); });
  }
  entry.until_ns = std::max(entry.until_ns, until_ns);
  due_ns_ = std::min(due_ns_, entry.until_ns);
}

void Activities::OnGone(const TrackedProcess& process) {
  for (const auto& on_gone : on_gone_) on_gone(process);
  due_ns_ = 0;
  uint64_t& until_ns = entries_.at(process.process().key()).until_ns;
  if (!process.ending()) {
    until_ns = 0;
    return;
  }
  const uint64_t now_ns = process.ending()->time_ns();
  until_ns =
      std::min(until_ns, now_ns + std::min(options_.flight_recorder.keep_ns, kNever - now_ns));
  for (const auto& on_end : on_end_) on_end(process);

  std::vector<Entry*> ended;
  for (auto& [key, entry] : entries_) {
    if (entry.process->ending() && entry.until_ns != 0 &&
        entry.process->identity().tenant.SharesLimitsWith(process.identity().tenant)) {
      ended.push_back(&entry);
    }
  }
  if (ended.size() <= kMaxEndedPerTenant) return;
  std::ranges::min(ended, {}, [](const Entry* entry) {
    return entry->process->ending()->time_ns();
  })->until_ns = 0;
}

const TrackedProcess* Activities::Find(uint64_t key) const {
  const auto found = entries_.find(key);
  return found != entries_.end() ? found->second.process.get() : nullptr;
}

uint64_t Activities::Tick(uint64_t now_ns) {
  if (now_ns < due_ns_) return due_ns_;
  std::erase_if(entries_, [&](const auto& entry) { return entry.second.until_ns <= now_ns; });
  due_ns_ = kNever;
  for (const auto& [key, entry] : entries_) due_ns_ = std::min(due_ns_, entry.until_ns);
  return due_ns_;
}

}  // namespace rocprofd::daemon
