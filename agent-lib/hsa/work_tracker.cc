#include "agent-lib/hsa/work_tracker.h"

#include <algorithm>

#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/log.h"
#include "agent-lib/probes.h"
#include "agent-lib/thread_state.h"

namespace rocprofd::agent {
namespace {

constexpr size_t kTicketsPerGrowth = 32;
// Beyond a full queue: when the submitter stops counting on the agent's thread, and when it gives
// up.
constexpr size_t kSpareTickets = 4096;
constexpr size_t kMaxSpareTickets = 1 << 17;

// The runtime converts a tick under a lock that the application needs too. So it converts a batch's
// first and last, and we interpolate.
class TickConverter {
 public:
  TickConverter(const Devices& devices, hsa_agent_t gpu, uint64_t first, uint64_t last)
      : first_tick_(first) {
    auto convert = [&](uint64_t tick) {
      uint64_t system_ticks = 0;
      NEXT(hsa_amd_profiling_convert_tick_to_system_domain)(gpu, tick, &system_ticks);
      return devices.SystemTicksToNs(system_ticks);
    };
    // The later one first: it may make the runtime measure its clocks again.
    const uint64_t last_ns = convert(last);
    first_ns_ = convert(first);
    if (last_ns > first_ns_)
      ns_per_tick_ = static_cast<double>(last_ns - first_ns_) / (last - first);
  }

  uint64_t ToNs(uint64_t tick) const {
    return first_ns_ + static_cast<uint64_t>(__builtin_llrint((tick - first_tick_) * ns_per_tick_));
  }

 private:
  uint64_t first_tick_;
  uint64_t first_ns_ = 0;
  double ns_per_tick_ = 0;
};

bool HasTimes(const Ticket& ticket) {
  return ticket.status() == ROCPROFD_WORK_DONE && ticket.start() != 0 &&
         ticket.start() <= ticket.end();
}

}  // namespace

void WorkTracker::Open(hsa_agent_t gpu, uint32_t queue_size) {
  const std::lock_guard lock(mutex_);
  gpu_ = gpu;
  queue_size_ = queue_size;
}

void WorkTracker::Refill() {
  free_ = returned_.TakeNewestFirst();
  if (free_ == nullptr && pool_.size() >= queue_size_ + kSpareTickets && TryHarvest()) {
    free_ = returned_.TakeNewestFirst();
  }
  if (free_ == nullptr && pool_.size() < queue_size_ + kMaxSpareTickets) Guarded([&] { Grow(); });
}

void WorkTracker::Grow() {
  for (size_t i = 0; i < kTicketsPerGrowth; ++i) {
    hsa_signal_t signal{};
    // GPU-only: it raises no interrupt, and takes none of the process's 4,096 events.
    if (kind_ == ROCPROFD_KIND_KERNEL_DISPATCH &&
        NEXT(hsa_amd_signal_create)(1, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &signal) !=
            HSA_STATUS_SUCCESS) {
      return;
    }
    PutBack(&pool_.emplace_back(signal, returned_));
  }
}

bool WorkTracker::TryHarvest() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  return lock && HarvestLocked();
}

bool WorkTracker::Harvest() {
  const std::lock_guard lock(mutex_);
  return HarvestLocked();
}

std::optional<uint64_t> WorkTracker::BlockedSince() {
  const std::lock_guard lock(mutex_);
  if (in_flight_ == nullptr || !in_flight_->is_barrier()) return std::nullopt;
  return in_flight_->id();
}

void WorkTracker::Close() {
  const std::lock_guard lock(mutex_);
  AdoptSubmitted();
  for (Ticket* ticket = in_flight_; ticket != nullptr; ticket = ticket->next) ticket->Abandon();
  HarvestLocked();
  // The ring is full, and the next queue may have another clock. The daemon will list these.
  while (settled_ != nullptr) std::exchange(settled_, settled_->next)->Release();
  settled_end_ = &settled_;
}

void WorkTracker::DestroySignals() {
  for (const Ticket& ticket : pool_) NEXT(hsa_signal_destroy)(ticket.own_signal());
}

bool WorkTracker::HarvestLocked() {
  AdoptSubmitted();
  if (in_flight_ == nullptr && settled_ == nullptr) return false;
  bool earlier_work_runs = false;
  Ticket** link = &in_flight_;
  while (Ticket* ticket = *link) {
    if (earlier_work_runs && ticket->waits_for_earlier()) break;
    if (ticket->Settle()) {
      *link = std::exchange(ticket->next, nullptr);
      *std::exchange(settled_end_, &ticket->next) = ticket;
    } else {
      earlier_work_runs = true;
      link = &ticket->next;
    }
  }
  if (*link == nullptr) in_flight_end_ = link;
  Report();
  return true;
}

void WorkTracker::AdoptSubmitted() {
  *in_flight_end_ = submitted_.TakeOldestFirst();
  while (*in_flight_end_ != nullptr) in_flight_end_ = &(*in_flight_end_)->next;
}

// What does not fit in the ring stays for the next harvest.
void WorkTracker::Report() {
  const bool wanted = g_probes.Wants(kind_);
  uint64_t first = ~uint64_t{0}, last = 0;
  for (const Ticket* ticket = settled_; ticket != nullptr; ticket = ticket->next) {
    if (!HasTimes(*ticket)) continue;
    first = std::min(first, ticket->start());
    last = std::max(last, ticket->end());
  }
  std::optional<TickConverter> gpu_clock;
  if (wanted && last != 0 && kind_ == ROCPROFD_KIND_KERNEL_DISPATCH) {
    gpu_clock.emplace(devices_, gpu_, first, last);
  }
  auto to_ns = [&](uint64_t t) {
    return gpu_clock ? gpu_clock->ToNs(t) : devices_.SystemTicksToNs(t);
  };

  while (const Ticket* ticket = settled_) {
    abi::Completion completion = NewHeader<abi::Completion>(abi::kKindCompletion, kind_);
    completion.correlation_id = ticket->id();
    completion.status = ticket->status();
    if (HasTimes(*ticket)) {
      completion.start_ns = to_ns(ticket->start());
      completion.end_ns = to_ns(ticket->end());
    }
    if (wanted && !ticket->is_barrier() && !TryWrite(completion)) return;
    std::exchange(settled_, settled_->next)->Release();
  }
  settled_end_ = &settled_;
}

}  // namespace rocprofd::agent
