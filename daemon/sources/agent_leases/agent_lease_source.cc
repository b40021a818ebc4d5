#include "daemon/sources/agent_leases/agent_lease_source.h"

#include <fmt/core.h>

#include <algorithm>

#include "daemon/host/gpu_processes.h"
#include "daemon/host/tenant_queues.h"
#include "daemon/sessions/completeness.h"

namespace rocprofd::daemon {
namespace {

// Polls are frequent, since a dispatch waits for each of our answers.
constexpr uint64_t kPollNs = 2 * kMillisecond;
// A stopping session waits this long after an agent's last chunk. A chosen kernel has a second in
// which to end.
constexpr uint64_t kTimeoutNs = 4 * kSecond;
constexpr uint64_t kRoomLifeNs = 500 * kMillisecond;
constexpr uint64_t kMaxSerializeTimeoutNs = 60 * kSecond;

}  // namespace

absl::Status AgentLeaseSource::Acquire(uint64_t now_ns) {
  ASSIGN_OR_RETURN(lease_, holders_.Acquire(plan_.lease, now_ns));
  return IsReady() || !plan_.lease.wait ? plan_.room_now : plan_.room_later;
}

// In device mode, a GPU on which the process has queues already is traced at once.
void AgentLeaseSource::OnAttached(Recording& recording) {
  Process& process = *recording.process();
  processes_
      .try_emplace(process.key(), recording, holders_,
                   std::bind_front(&AgentLeaseSource::OnChunk, this))
      .first->second.Close();
  if (plan_.gpus.begin()->second.terms.offer.mode == abi::LeaseOffer::Mode::kDispatches ||
      process.producer()->header_untrusted().queues == 0) {
    return Offer(process, {});
  }
  loop_->Offload(
      ProcQueueOf(plan_.lease.owner), lifetime_,
      [pid = process.identity().id.pid] { return GpusOfProcess(pid); },
      [this, &recording, sync = process.RequestSync(),
       delay = process.DelaySync()](const std::vector<uint32_t>& in_use) {
        if (!stop_deadline_ns_ && recording.is_attached() && recording.process()->IsCurrent(sync))
          Offer(*recording.process(), in_use);
      });
}

void AgentLeaseSource::Offer(const Process& process, const std::vector<uint32_t>& gpus_in_use) {
  for (const auto& [gpu_id, gpu] : plan_.gpus) {
    if (std::ranges::count(process.model().description.gpu_ids(), gpu_id) == 0) continue;
    LeaseTerms terms = gpu.terms;
    terms.offer.deadline_ns = DeadlineNs();
    if (std::ranges::count(gpus_in_use, gpu_id) != 0)
      terms.offer.mode = abi::LeaseOffer::Mode::kDeviceAtOnce;
    processes_.at(process.key()).Offer(terms);
  }
}

uint64_t AgentLeaseSource::Poll(SourceContext& session, const CpuBudget&) {
  const uint64_t now_ns = loop_->NowNs();
  const bool has_room = HasRoom(session);
  size_t chunks = 0;
  for (auto& [key, process] : processes_)
    chunks += process.Poll(has_room, std::bind_front(&AgentLeaseSource::Lend, this));
  if (!stop_deadline_ns_) {
    StopIfDone(session, now_ns);
  } else if (chunks != 0) {
    stop_deadline_ns_ = now_ns + kTimeoutNs;
  } else if (now_ns >= *stop_deadline_ns_) {
    for (auto& [key, process] : processes_) process.Close();
  }
  return chunks != 0 ? now_ns : now_ns + kPollNs;
}

void AgentLeaseSource::StopIfDone(SourceContext& session, uint64_t now_ns) const {
  uint64_t results = 0;
  bool any_failed = false;
  for (const auto& [key, process] : processes_) {
    const LeaseTally tally = process.Describe();
    results += tally.results;
    any_failed |= !tally.error.empty();
  }
  if (plan_.max_results != 0 && results >= plan_.max_results) {
    StopSession(session, End::kHasAll, results);
  } else if (plan_.config.duration_ns() == 0 && now_ns >= DeadlineNs()) {
    StopSession(session, End::kExpired, results);
  } else if (any_failed && HasStopped() && plan_.config.selector().tag().empty()) {
    StopSession(session, End::kFailed, results);
  }
}

absl::StatusOr<ProcessLeases::Loan> AgentLeaseSource::Lend(uint32_t gpu_id,
                                                           const Process& process) {
  using Loan = ProcessLeases::Loan;
  Gpu& gpu = plan_.gpus.at(gpu_id);
  RETURN_IF_ERROR(gpu.left_out);
  const uint64_t now_ns = loop_->NowNs();
  holders_.ReleaseOrphans(now_ns);
  if (holders_.MayBeFreeSoon(gpu_id)) return Loan::kUndecided;
  if (lease_->state() != GpuLease::State::kHeld || holders_.IsHeld(gpu_id)) return Loan::kRefused;
  if (std::exchange(gpu.room_until_ns, 0) <= now_ns) {
    if (std::exchange(gpu.is_checking_room, true)) return Loan::kUndecided;
    loop_->Offload(ProcQueueOf(plan_.lease.owner), lifetime_, gpu.check,
                   [this, &gpu](absl::Status room) {
                     gpu.room = std::move(room);
                     gpu.room_until_ns = loop_->NowNs() + kRoomLifeNs;
                     gpu.is_checking_room = false;
                   });
    return Loan::kUndecided;
  }
  RETURN_IF_ERROR(gpu.room);
  RETURN_IF_ERROR(holders_.Add(gpu_id, {.process = process.identity().id,
                                        .process_key = process.key(),
                                        .owner_uid = plan_.lease.owner.uid,
                                        .session_id = plan_.lease.session_id,
                                        .expiry_ns = lease_->expiry_ns(),
                                        .mode = plan_.lease.mode}));
  RETURN_IF_ERROR(holders_.ArrangeCleanup(gpu.leftover));
  OnLent(gpu_id);
  return Loan::kGranted;
}

void AgentLeaseSource::RequestStop(SourceContext& session) {
  stop_deadline_ns_ = session.recording.loop.NowNs() + kTimeoutNs;
  for (auto& [key, process] : processes_) process.RequestEnd();
}

bool AgentLeaseSource::HasStopped() const {
  return std::ranges::none_of(processes_, [](const auto& entry) { return entry.second.active(); });
}

Source::Usage AgentLeaseSource::usage() const {
  uint64_t bytes = 0;
  for (const auto& [key, process] : processes_) bytes += process.shared_bytes();
  return {.memory_bytes = bytes, .disk_bytes = bytes, .holds_lease = lease_ && IsReady()};
}

bool AgentLeaseSource::DescribeProcesses(
    v1::Session& session,
    absl::FunctionRef<void(const LeaseTally&, v1::ProcessAccount&)> describe) const {
  bool is_explained = !session.has_started() || !session.has_stopped() || WasCutShort(session);
  for (v1::ProcessAccount& account : *session.mutable_completeness()->mutable_processes()) {
    is_explained |= !account.gaps().empty();
    const auto process = processes_.find(account.process().key());
    if (process == processes_.end()) continue;
    const LeaseTally tally = process->second.Describe();
    is_explained |= tally.results != 0;
    describe(tally, account);
  }
  return !is_explained;
}

void SetIterations(const v1::Trace& trace, abi::LeaseOffer::Iterations otherwise,
                   abi::LeaseOffer& offer) {
  offer.iterations[0] = otherwise;
  for (int i = 0; i < trace.kernel_iterations_size(); ++i) {
    const v1::IterationRange& range = trace.kernel_iterations(i);
    offer.iterations[i] = {range.first(), range.last() != 0 ? range.last() : UINT64_MAX};
  }
}

absl::Status CheckDispatchLimits(const v1::Trace& trace, uint64_t serialize_timeout_ns) {
  if (serialize_timeout_ns < kMillisecond || serialize_timeout_ns > kMaxSerializeTimeoutNs) {
    return absl::InvalidArgumentError(
        fmt::format("the serialize timeout must be 1 ms to 60 s, not {}",
                    FormatDuration(serialize_timeout_ns)));
  }
  if (std::cmp_less_equal(trace.kernel_iterations_size(), abi::kMaxIterationRanges))
    return absl::OkStatus();
  return absl::InvalidArgumentError(fmt::format(
      "thread traces and counters take at most {} iteration ranges", abi::kMaxIterationRanges));
}

}  // namespace rocprofd::daemon
