#include "daemon/sources/thread_trace/thread_trace.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "daemon/host/gpu_processes.h"
#include "daemon/sessions/completeness.h"
#include "daemon/sources/thread_trace/gpu_checks.h"

namespace rocprofd::daemon {
namespace {

// A dispatch waits for each of our answers.
constexpr uint64_t kPollNs = 2 * kMillisecond;
// Since an agent's last chunk. A traced kernel has a second in which to end.
constexpr uint64_t kTimeoutNs = 4 * kSecond;
constexpr uint64_t kRoomLifeNs = 500 * kMillisecond;

Leftover LeftoverOf(const v1::Gpu& gpu, const abi::TraceSettings& settings) {
  const auto property = [&](const char* name) -> uint32_t {
    return gpu.properties().contains(name) ? gpu.properties().at(name) : 0;
  };
  return {.kind = Leftover::Kind::kThreadTrace,
          .gpu_id = gpu.gpu_id(),
          .pci_domain = property("domain"),
          .location_id = property("location_id"),
          .gfx_target_version = settings.gfx_target_version,
          .has_counters = settings.counter_count != 0};
}

}  // namespace

absl::Status ThreadTrace::Acquire(uint64_t now_ns) {
  holders_.ReleaseOrphans(now_ns);
  ASSIGN_OR_RETURN(lease_, leases_.Acquire(plan_.lease, now_ns));
  return IsReady() ? plan_.room_now : plan_.room_later;
}

void ThreadTrace::Begin(SourceContext& session) {
  loop_ = &session.recording.loop;
  session.recording.probes.code_request = session.recording.start_ns;
}

// In device mode, a GPU on which the process has queues already is traced at once.
void ThreadTrace::OnAttached(Recording& recording) {
  Process& process = *recording.process();
  processes_.try_emplace(process.key(), recording, holders_).first->second.Close();
  if (plan_.config.trace().thread_trace().mode() != v1::ThreadTrace::MODE_DEVICE ||
      process.producer()->header_untrusted().queues == 0) {
    return Offer(process, {});
  }
  loop_->Offload(
      "look/" + plan_.lease.owner.account(), lifetime_,
      [pid = process.identity().id.pid] { return GpusOfProcess(pid); },
      [this, &recording, sync = process.RequestSync(),
       delay = process.DelaySync()](const std::vector<uint32_t>& in_use) {
        if (!stop_deadline_ns_ && recording.is_attached() && recording.process()->IsCurrent(sync))
          Offer(*recording.process(), in_use);
      });
}

void ThreadTrace::Offer(const Process& process, const std::vector<uint32_t>& gpus_in_use) {
  for (const auto& [gpu_id, gpu] : plan_.gpus) {
    if (std::ranges::count(process.model().description.gpu_ids(), gpu_id) == 0) continue;
    abi::ThreadTraceOffer offer = gpu.offer;
    offer.deadline_ns = DeadlineNs();
    if (std::ranges::count(gpus_in_use, gpu_id) != 0)
      offer.mode = abi::ThreadTraceOffer::Mode::kDeviceAtOnce;
    processes_.at(process.key()).Offer(offer);
  }
}

uint64_t ThreadTrace::Poll(SourceContext& session, const CpuBudget&) {
  const uint64_t now_ns = loop_->NowNs();
  // The data can wait in VRAM for the disk.
  const bool has_room =
      !session.recording.store.BufferOf(ROCPROFD_KIND_SHADER_DATA).IsAheadOfDisk();
  size_t chunks = 0;
  for (auto& [key, process] : processes_)
    chunks += process.Poll(has_room, std::bind_front(&ThreadTrace::Lend, this));
  if (!stop_deadline_ns_) {
    StopIfDone(session, now_ns);
  } else if (chunks != 0) {
    stop_deadline_ns_ = now_ns + kTimeoutNs;
  } else if (now_ns >= *stop_deadline_ns_) {
    for (auto& [key, process] : processes_) process.Close();
  }
  return chunks != 0 ? now_ns : now_ns + kPollNs;
}

void ThreadTrace::StopIfDone(SourceContext& session, uint64_t now_ns) const {
  uint64_t traces = 0;
  bool any_failed = false;
  for (const auto& [key, process] : processes_) {
    const v1::ThreadTraceAccount account = process.Describe();
    traces += account.traces();
    any_failed |= !account.error().empty();
  }
  const uint64_t max_traces = plan_.config.trace().thread_trace().max_traces();
  if (max_traces != 0 && traces >= max_traces) {
    session.stop(v1::STOP_REASON_THREAD_TRACE_ENDED, "it has " + Counted(traces, "thread trace"));
  } else if (plan_.config.duration_ns() == 0 && now_ns >= DeadlineNs()) {
    session.stop(v1::STOP_REASON_LEASE_EXPIRED,
                 fmt::format("its thread-trace lease ended after {}, the daemon's --att-max-lease",
                             FormatDuration(options_.max_lease_ns)));
  } else if (any_failed && HasStopped() && plan_.config.selector().tag().empty()) {
    session.stop(v1::STOP_REASON_THREAD_TRACE_ENDED, "its thread trace failed");
  }
}

absl::StatusOr<ProcessTrace::Loan> ThreadTrace::Lend(uint32_t gpu_id, const Process& process) {
  using Loan = ProcessTrace::Loan;
  const uint64_t now_ns = loop_->NowNs();
  holders_.ReleaseOrphans(now_ns);
  if (holders_.MayBeFreeSoon(gpu_id)) return Loan::kUndecided;
  if (lease_->state() != GpuLease::State::kHeld || holders_.IsHeld(gpu_id)) return Loan::kRefused;
  Gpu& gpu = plan_.gpus.at(gpu_id);
  if (std::exchange(gpu.room_until_ns, 0) <= now_ns) {
    if (std::exchange(gpu.is_checking_room, true)) return Loan::kUndecided;
    loop_->Offload("look/" + plan_.lease.owner.account(), lifetime_,
                   std::bind_front(CheckRoomForTrace, gpu.description,
                                   gpu.offer.settings.buffer_bytes, plan_.lease.owner, options_),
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
                                        .expiry_ns = lease_->expiry_ns()}));
  RETURN_IF_ERROR(holders_.ArrangeCleanup(LeftoverOf(gpu.description, gpu.offer.settings)));
  return Loan::kGranted;
}

void ThreadTrace::RequestStop(SourceContext& session) {
  stop_deadline_ns_ = session.recording.loop.NowNs() + kTimeoutNs;
  for (auto& [key, process] : processes_) process.RequestEnd();
}

bool ThreadTrace::HasStopped() const {
  return std::ranges::none_of(processes_, [](const auto& entry) { return entry.second.active(); });
}

Source::Usage ThreadTrace::usage() const {
  uint64_t bytes = 0;
  for (const auto& [key, process] : processes_) bytes += process.shared_bytes();
  return {.memory_bytes = bytes, .disk_bytes = bytes, .holds_lease = lease_ && IsReady()};
}

void ThreadTrace::Describe(v1::Session& session, std::vector<std::string>& problems) const {
  bool is_explained = !session.has_started() || !session.has_stopped() || WasCutShort(session);
  for (v1::ProcessAccount& account : *session.mutable_completeness()->mutable_processes()) {
    is_explained |= !account.gaps().empty();
    const auto process = processes_.find(account.process().key());
    if (process == processes_.end()) continue;
    *account.mutable_thread_trace() = process->second.Describe();
    is_explained |= account.thread_trace().traces() != 0;
    for (const std::string& problem : ExplainThreadTrace(account.thread_trace()))
      problems.push_back(fmt::format("{} {}.", Who(account.process()), problem));
  }
  if (is_explained || !problems.empty()) return;
  problems.emplace_back(
      "No thread trace was taken, since no chosen dispatch ran on a leased GPU; check the kernel "
      "filters and --gpu, or trace for longer.");
}

}  // namespace rocprofd::daemon
