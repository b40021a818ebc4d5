#include "daemon/sources/snapshots/auto_snapshots.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "capture/copies.h"
#include "capture/gpu_faults.h"
#include "daemon/host/audit.h"
#include "daemon/process/work_summary.h"
#include "daemon/runtime/log.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kStallPeriodNs = 200 * kMillisecond;
// A job that crashes in a loop must not fill its owner's disk quota at once.
constexpr size_t kMaxSavesPerHour = 32;
constexpr uint64_t kHourNs = 3600 * kSecond;
// How far a snapshot reaches before the trouble began.
constexpr uint64_t kLeadNs = 60 * kSecond;
// Most programs abort after a GPU fault, and the snapshot should say so. Some hang, or dump core.
constexpr uint64_t kWaitForDeathNs = 2 * kSecond;

}  // namespace

AutoSnapshots::AutoSnapshots(Services& services, Processes& processes, SessionStarter& starter)
    : services_(services),
      processes_(processes),
      starter_(starter),
      options_(services.options.flight_recorder),
      began_ns_(services.loop.NowNs()) {
  if (options_.enabled) processes.AddObserver(*this);
}

void AutoSnapshots::OnForgotten(const Process& process, bool) {
  stalls_.erase(process.key());
  saved_faults_.erase(process.key());
}

bool AutoSnapshots::SaveGpuFault(Process& process, uint64_t min_age_ns) {
  if (!options_.save_on_fault || process.model().gpu_faults.empty()) return false;
  const v1::GpuFault& fault = process.model().gpu_faults.front();
  const uint64_t age_ns = Before(services_.loop.NowNs(), fault.time_ns());
  if (fault.time_ns() < began_ns_ || age_ns < min_age_ns ||
      !saved_faults_.insert(process.key()).second) {
    return false;
  }
  Save(process, age_ns + kLeadNs, fmt::format("had a {}", capture::GpuFaultName(fault)));
  return true;
}

void AutoSnapshots::OnEnded(Process& process) {
  if (SaveGpuFault(process, /*min_age_ns=*/0)) return;
  if (!options_.save_on_death || process.model().ended_unobserved) return;
  uint64_t left = 0;
  process.model().open_work.ForEachInFlight(
      capture::kWorkKinds,
      [&](const rocprofd_record_t& work) { left += !capture::IsCopyByKernel(work); });
  if (left == 0) return;
  Save(process, kLeadNs,
       fmt::format("ended with {} in flight",
                   Counted(left, "dispatch or copy", "dispatches or copies")));
}

void AutoSnapshots::Tick(uint64_t now_ns) {
  if (!options_.enabled || now_ns < next_tick_ns_) return;
  next_tick_ns_ = NextMultiple(now_ns, kStallPeriodNs);
  for (Process& process : processes_.all()) {
    if (!process.has_ended()) SaveGpuFault(process, kWaitForDeathNs);
    if (options_.save_after_ns == 0) continue;
    if (process.producer() == nullptr || !process.producer()->is_in_sync()) continue;
    uint64_t& next_look_ns = stalls_[process.key()].next_look_ns;
    // The end of a dispatch may be waiting in the rings, so it goes by how far those have been
    // read.
    if (process.read_until_ns() < next_look_ns) continue;
    next_look_ns = kNever;
    services_.scheduler.Post(process.tenant(), [this, weak = process.weak_from_this()] {
      if (const std::shared_ptr<Process> still = weak.lock()) LookForStall(*still);
    });
  }
}

// All that waits behind a stalled dispatch is part of the same event, and so is whatever else was
// in flight when that was saved.
void AutoSnapshots::LookForStall(Process& process) {
  const uint64_t now_ns = services_.loop.NowNs(), age_ns = options_.save_after_ns;
  Stalls& stalls = stalls_[process.key()];
  // A dispatch that has only just come to the head of its queue may have waited long before.
  stalls.next_look_ns = After(process.read_until_ns(), std::min(age_ns / 4, kSecond));
  for (const Backlog& backlog : BacklogsOf(process.model())) {
    if (backlog.submit_ns <= stalls.last_saved_ns ||
        After(backlog.submit_ns, age_ns) > process.read_until_ns()) {
      continue;
    }
    stalls.last_saved_ns = now_ns;
    return Save(process, now_ns - backlog.submit_ns + kLeadNs,
                fmt::format("had not seen dispatch {} on queue {} end {} after its submission",
                            backlog.first_id, backlog.queue_id, FormatDuration(age_ns)));
  }
}

void AutoSnapshots::Save(Process& process, uint64_t last_ns, const std::string& what) {
  const ProcessIdentity& identity = process.identity();
  auto report = [pid = identity.id.pid, what](const absl::Status& saved) {
    if (saved.ok()) return;
    LogWarning(
        fmt::format("saved no snapshot when process {} {}: {}", pid, what, MessageOf(saved)));
  };
  if (const absl::Status allowed = CheckRate(identity.tenant); !allowed.ok())
    return report(allowed);
  v1::SessionConfig config;
  config.mutable_snapshot()->set_last_ns(last_ns);
  config.mutable_selector()->add_pids(identity.PidSeenBy(identity));
  ++starting_;
  services_.loop.Offload(
      "snapshots/" + identity.tenant.account(), lifetime_,
      [&starter = starter_, owner = Caller{.process = identity}, config,
       cause = fmt::format("process {} ({}) {}", identity.id.pid, identity.name, what)] {
        const absl::StatusOr<std::string> id =
            starter.Start(owner, config, /*request_id=*/"", cause);
        Audit(owner, {"automatic-snapshot", id.value_or(""), cause, id.status()});
        return id.status();
      },
      [this, report, kept = process.shared_from_this()](const absl::Status& saved) {
        --starting_;
        report(saved);
      });
}

absl::Status AutoSnapshots::CheckRate(const Tenant& owner) {
  const uint64_t now_ns = services_.loop.NowNs();
  std::erase_if(recent_saves_, [&](const auto& save) { return save.first + kHourNs <= now_ns; });
  const size_t saves = std::ranges::count_if(
      recent_saves_, [&](const auto& save) { return save.second.SharesLimitsWith(owner); });
  if (saves >= kMaxSavesPerHour) {
    return absl::ResourceExhaustedError(
        fmt::format("its owner has had {} within an hour", kMaxSavesPerHour));
  }
  recent_saves_.emplace_back(now_ns, owner);
  return absl::OkStatus();
}

}  // namespace rocprofd::daemon
