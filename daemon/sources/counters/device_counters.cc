#include "daemon/sources/counters/device_counters.h"

#include <algorithm>

#include "daemon/sources/lease_plan.h"

namespace rocprofd::daemon {
namespace {

// A child starts this much early, so that it has loaded the runtime by the time that it is to
// begin.
constexpr uint64_t kHeadStartNs = 5 * kSecond;

}  // namespace

void DeviceCounters::Stop() {
  is_stopped_ = true;
  for (CounterChild& child : children_) child.Stop();
}

uint64_t DeviceCounters::Tick(uint64_t now_ns) {
  using State = CounterChild::State;
  if (children_.empty() && !is_stopped_) {
    if (lease_->state() == GpuLease::State::kWaiting) return kNever;
    if (now_ns + kHeadStartNs < plan_.begin_ns) return plan_.begin_ns - kHeadStartNs;
    StartChildren();
  }
  const bool may_count = now_ns >= plan_.begin_ns && AllHaveReached(State::kReady);
  uint64_t due_ns = now_ns < plan_.begin_ns ? plan_.begin_ns : kNever;
  for (CounterChild& child : children_) {
    if (may_count && child.state() == State::kReady) child.Count();
    due_ns = std::min(due_ns, child.Tick(now_ns));
  }
  if (AllHaveReached(State::kEnded)) lease_ = nullptr;
  return due_ns;
}

bool DeviceCounters::AllHaveReached(CounterChild::State state) const {
  return (is_stopped_ || !children_.empty()) &&
         std::ranges::all_of(children_, [&](const auto& child) { return child.state() >= state; });
}

void DeviceCounters::StartChildren() {
  if (lease_->expiry_ns() != 0) deadline_ns_ = lease_->expiry_ns() - kLeaseStoppingNs;
  for (const auto& [description, counting] : plan_.gpus) {
    children_.emplace_back(services_,
                           abi::CountingOrder{deadline_ns_, plan_.interval_ns, description.gpu_id(),
                                              counting->settings},
                           LeftoverIn(description, Leftover::Kind::kCounters));
  }
}

absl::StatusOr<std::shared_ptr<DeviceCounters>> DeviceCountersPool::Start(
    DeviceCounters::Plan plan) {
  ASSIGN_OR_RETURN(auto lease, leases_.Acquire(plan.lease, services_.loop.NowNs()));
  return all_.emplace_back(
      std::make_shared<DeviceCounters>(services_, std::move(plan), std::move(lease)));
}

uint64_t DeviceCountersPool::Tick(uint64_t now_ns) {
  uint64_t due_ns = kNever;
  for (const std::shared_ptr<DeviceCounters>& counters : all_) {
    if (counters.use_count() == 1) counters->Stop();
    due_ns = std::min(due_ns, counters->Tick(now_ns));
  }
  std::erase_if(all_, [](const auto& counters) { return counters->lease() == nullptr; });
  return due_ns;
}

}  // namespace rocprofd::daemon
