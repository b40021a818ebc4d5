#include "agent-lib/hsa/work_tracker.h"

#include <algorithm>
#include <bit>

#include "agent-lib/core/guarded.h"
#include "agent-lib/core/prefetch.h"
#include "agent-lib/core/process_state.h"
#include "agent-lib/core/thread_state.h"
#include "agent-lib/hsa/dispatch_table.h"

namespace rocprofd::agent {
namespace {

// Both limits count tickets beyond a full queue. At the first, the submitter harvests for itself
// instead of waiting for the agent's thread. At the second, the pool stops growing.
constexpr size_t kSpareTickets = 4096;
constexpr size_t kMaxSpareTickets = 1 << 17;

constinit std::atomic<bool> g_has_lacked_room = false;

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
    // The later tick goes first, since it may make the runtime measure its clocks again.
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

// Returns false if the ring is full. A Completion that is written twice does no harm.
bool WriteCompletions(const Ticket& ticket, rocprofd_work_status_t status, uint64_t start_ns,
                      uint64_t end_ns) {
  const auto write = [&](rocprofd_kind_t kind, uint64_t id) {
    abi::Completion completion = NewHeader<abi::Completion>(abi::kKindCompletion, kind);
    completion.status = status;
    completion.start_ns = start_ns;
    completion.end_ns = end_ns;
    completion.correlation_id = id;
    if (!g_probes.Wants(kind) || TryWrite(completion)) return true;
    g_has_lacked_room = true;
    return false;
  };
  if (ticket.id() != 0 && !ticket.is_barrier() &&
      !write(ROCPROFD_KIND_KERNEL_DISPATCH, ticket.id()))
    return false;
  for (uint8_t i = 0; i < ticket.copies(); ++i) {
    if (!write(ROCPROFD_KIND_MEMORY_COPY, ticket.first_copy_id() + i)) return false;
  }
  return true;
}

}  // namespace

bool WorkTracker::HasLackedRoom() { return g_has_lacked_room; }
void WorkTracker::ForgetLackOfRoom() { g_has_lacked_room = false; }

void WorkTracker::Open(const hsa_queue_t* queue, uint32_t queue_size) {
  const std::lock_guard lock(mutex_);
  queue_ = queue;
  queue_size_ = queue_size;
}

bool WorkTracker::TakeBlock() {
  if (has_shut_down_) return false;
  const size_t tickets = pool_.size() * kTicketsPerBlock;
  if (free_ == nullptr) free_ = returned_.TakeNewestFirst();
  if (free_ == nullptr && tickets >= queue_size_ + kSpareTickets && TryHarvest()) {
    free_ = returned_.TakeNewestFirst();
  }
  if (free_ == nullptr && tickets < queue_size_ + kMaxSpareTickets) {
    Guarded([&] { free_ = &pool_.emplace_back(); });
  }
  if (free_ == nullptr || (free_->lacks_signals && !CreateSignals(*free_))) return false;

  Block* block = std::exchange(free_, free_->next);
  // The harvester's core wrote the tickets last, so prefetching lets their cache misses overlap.
  for (const Ticket& ticket : block->tickets) PrefetchToWrite(&ticket);
  block->first = blocks_taken_++ * kTicketsPerBlock;
  taken_.Push(block);
  current_ = block;
  used_ = 0;
  return true;
}

bool WorkTracker::CreateSignals(Block& block) {
  for (Ticket& ticket : block.tickets) {
    if (gpu_.handle == 0 || ticket.own_signal().handle != 0) continue;
    // A GPU-only signal raises no interrupt, and takes none of the process's 4,096 events.
    hsa_signal_t signal{};
    if (NEXT(hsa_amd_signal_create)(1, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, &signal) !=
        HSA_STATUS_SUCCESS) {
      return false;
    }
    ticket.set_own_signal(signal);
  }
  block.lacks_signals = false;
  return true;
}

// Does nothing while another thread is harvesting.
bool WorkTracker::TryHarvest() {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  return lock && HarvestLocked();
}

bool WorkTracker::Harvest() {
  const std::lock_guard lock(mutex_);
  return HarvestLocked();
}

uint64_t WorkTracker::CountEnded() {
  TryHarvest();
  return ended_;
}

std::optional<uint64_t> WorkTracker::BlockedSince() {
  const std::lock_guard lock(mutex_);
  return blocked_since_;
}

template <typename Visitor>
void WorkTracker::ForEachUnreported(Visitor visit) {
  *in_flight_end_ = taken_.TakeOldestFirst();
  while (*in_flight_end_ != nullptr) in_flight_end_ = &(*in_flight_end_)->next;
  for (Block* block = in_flight_; block != nullptr; block = block->next) {
    const uint32_t submitted = block->submitted.load(std::memory_order_acquire);
    for (uint32_t i = std::countr_one(block->reported); i < submitted; ++i) {
      if (!(block->reported >> i & 1) && !visit(*block, i)) return;
    }
    if (submitted < kTicketsPerBlock) return;  // It may have filled since, and a later one begun.
  }
}

void WorkTracker::ReportInFlight() {
  const std::lock_guard lock(mutex_);
  ForEachUnreported([](Block& block, uint32_t i) {
    return WriteCompletions(block.tickets[i], ROCPROFD_WORK_IN_FLIGHT, 0, 0);
  });
}

void WorkTracker::ForgetQueue() {
  const std::lock_guard lock(mutex_);
  HarvestLocked();
  queue_ = nullptr;
}

void WorkTracker::Close() {
  const std::lock_guard lock(mutex_);
  // The read index may never have passed work that a later packet is known to have waited for.
  uint64_t waited_for = 0;
  ForEachUnreported([&](Block& block, uint32_t i) {
    Ticket& ticket = block.tickets[i];
    if (ticket.waits_for_earlier() && ticket.Settle(/*consumed=*/false))
      waited_for = block.first + i;
    return true;
  });
  ForEachUnreported([&](Block& block, uint32_t i) {
    block.tickets[i].Close(block.first + i < waited_for ? ROCPROFD_WORK_UNTIMED
                                                        : ROCPROFD_WORK_COMPLETION_NOT_SEEN);
    return true;
  });
  HarvestLocked();
}

void WorkTracker::ShutDown() {
  Close();
  const std::lock_guard lock(mutex_);
  has_shut_down_ = true;
  used_ = kTicketsPerBlock;
  for (Block& block : pool_) {
    for (Ticket& ticket : block.tickets) {
      if (!ticket.TryReset() || ticket.own_signal().handle == 0) continue;
      NEXT(hsa_signal_destroy)(ticket.own_signal());
    }
  }
}

bool WorkTracker::HarvestLocked() {
  const uint64_t looked_at = SettleEnded();
  if (looked_at != 0) Report(looked_at);
  ReturnBlocks();
  return looked_at != 0;
}

// Returns the position after the last ticket that it looked at, or 0 if there was none.
uint64_t WorkTracker::SettleEnded() {
  const uint64_t read_index =
      queue_ != nullptr ? NEXT(hsa_queue_load_read_index_scacquire)(queue_) : 0;
  uint64_t looked_at = 0, overtaken = 0;
  std::optional<uint64_t> first_open;
  blocked_since_.reset();
  ForEachUnreported([&](Block& block, uint32_t i) {
    Ticket& ticket = block.tickets[i];
    const bool consumed = queue_ != nullptr && ticket.IsBefore(read_index);
    const bool must_wait = first_open && ticket.waits_for_earlier();
    if (must_wait && !consumed) return false;
    looked_at = block.first + i + 1;
    if (ticket.Settle(consumed || queue_ == nullptr)) {
      if (must_wait && ticket.status() == ROCPROFD_WORK_DONE) overtaken = block.first + i;
    } else if (!first_open) {
      first_open = block.first + i;
      if (ticket.is_barrier()) blocked_since_ = ticket.id();
    }
    return true;
  });
  if (looked_at != 0) ended_ = first_open.value_or(looked_at);
  if (overtaken == 0) return looked_at;

  // Work that had to wait for the open tickets has ended. Either they ended a moment after we
  // looked, or the device had fetched their packets before those got our signals.
  ForEachUnreported([&](Block& block, uint32_t i) {
    if (block.first + i < overtaken) block.tickets[i].Close(ROCPROFD_WORK_UNTIMED);
    return block.first + i < overtaken;
  });
  return SettleEnded();
}

// What does not fit in the ring stays for the next harvest.
void WorkTracker::Report(uint64_t before) {
  uint64_t first = ~uint64_t{0}, last = 0;
  ForEachUnreported([&](Block& block, uint32_t i) {
    const Ticket& ticket = block.tickets[i];
    if (ticket.is_reportable() && HasTimes(ticket)) {
      first = std::min(first, ticket.start());
      last = std::max(last, ticket.end());
    }
    return block.first + i + 1 < before;
  });
  std::optional<TickConverter> gpu_clock;
  if (gpu_.handle != 0 && last != 0) gpu_clock.emplace(devices_, gpu_, first, last);
  const auto to_ns = [&](uint64_t ticks) {
    return gpu_clock ? gpu_clock->ToNs(ticks) : devices_.SystemTicksToNs(ticks);
  };

  ForEachUnreported([&](Block& block, uint32_t i) {
    const Ticket& ticket = block.tickets[i];
    const bool is_reportable = ticket.is_reportable();
    const bool is_timed = is_reportable && HasTimes(ticket);
    // Another thread may have settled it since the pass above, with times beyond the converter's.
    if (is_reportable && (!is_timed || (first <= ticket.start() && ticket.end() <= last))) {
      if (!WriteCompletions(ticket, ticket.status(), is_timed ? to_ns(ticket.start()) : 0,
                            is_timed ? to_ns(ticket.end()) : 0)) {
        return false;
      }
      block.reported |= 1U << i;
    }
    return block.first + i + 1 < before;
  });
}

void WorkTracker::ReturnBlocks() {
  const auto try_reset = [](Block& block) {
    if (block.reported != ~uint32_t{0}) return false;
    for (Ticket& ticket : block.tickets) {
      if (!ticket.TryReset()) return false;
      block.lacks_signals |= ticket.own_signal().handle == 0;
    }
    block.reported = 0;
    block.submitted.store(0, std::memory_order_relaxed);
    return true;
  };
  Block** link = &in_flight_;
  while (Block* block = *link) {
    if (try_reset(*block)) {
      *link = block->next;
      returned_.Push(block);
    } else {
      link = &block->next;
    }
  }
  in_flight_end_ = link;
}

}  // namespace rocprofd::agent
