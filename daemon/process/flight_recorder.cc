#include "daemon/process/flight_recorder.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "base/files.h"
#include "base/random_id.h"
#include "daemon/host/kernel_files.h"
#include "daemon/host/topology.h"
#include "daemon/runtime/log.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kTickNs = 200 * kMillisecond;
// This much of a busy process's history is lost, at most, if the daemon dies.
constexpr uint64_t kCheckpointPeriodNs = 2 * kSecond;
// A history that has not changed is still stored this often, which bounds the gap after a crash.
constexpr uint64_t kHeartbeatNs = 10 * kSecond;
// A process with very much in flight is stored less often.
constexpr uint64_t kOpenBytesPerSecond = 4 * kMB;
constexpr uint64_t kShutDownTimeoutNs = kSecond;
constexpr size_t kMaxDowntimes = 64;
constexpr char kRecorderFile[] = "recorder";

// The last quarter of what a tenant may have is for their sessions.
bool IsCrowded(const Allowance& allowance, uint64_t more = 0) {
  return allowance.used + more > allowance.limit / 4 * 3;
}

void Report(const absl::Status& written) {
  static std::atomic<bool> has_failed = false;
  if (has_failed.exchange(!written.ok()) || written.ok()) return;
  LogWarning("the flight recorder's history may not survive a restart: " + MessageOf(written));
}

}  // namespace

FlightRecorder::FlightRecorder(Services& services, Processes& processes)
    : services_(services),
      processes_(processes),
      options_(services.options.flight_recorder),
      directory_(services.options.state_dir + "/history") {
  if (options_.enabled) processes.AddObserver(*this);
}

void FlightRecorder::Recover(bool is_restart) {
  const v1::ClockPair now = ReadClocks(services_.loop.clock());
  if (!options_.enabled) {
    // The stored history stays for a while, in case the recorder is turned on again.
    v1::StoredRecorder stored;
    if (ReadMessageFile(directory_ + "/" + kRecorderFile, stored).ok() &&
        Before(now.unix_ns(), stored.saved().unix_ns()) >= options_.keep_ns) {
      std::error_code harmless;
      std::filesystem::remove_all(directory_, harmless);
    }
    return;
  }
  Report(MakeDirectories(directory_, 0700));
  RecoverRecorder(is_restart, now);
  for (const std::string& name : NamesIn(directory_)) {
    if (name.starts_with(kRecorderFile)) continue;
    const auto files = std::make_shared<HistoryFiles>(directory_ + "/" + name);
    absl::StatusOr<ProcessModel> model = files->Read(options_, now);
    if (model.ok() && !stored_.contains(model->description.key())) {
      stored_.try_emplace(model->description.key(), services_, model->identity->tenant, files);
      processes_.Restore(*std::move(model));
      continue;
    }
    files->Remove();
    if (model.ok() || absl::IsNotFound(model.status())) continue;
    LogWarning(
        fmt::format("lost the history in {}/{}: {}", directory_, name, MessageOf(model.status())));
    downtimes_ = {{0, now.boottime_ns()}};  // Nothing says whose it was, or of what time.
  }
}

void FlightRecorder::RecoverRecorder(bool is_restart, const v1::ClockPair& now) {
  v1::StoredRecorder stored;
  const absl::Status read = ReadMessageFile(directory_ + "/" + kRecorderFile, stored);
  if (!read.ok() || stored.boot_id() != BootId()) {
    since_ns_ = now.boottime_ns();
    if (is_restart) downtimes_ = {{0, now.boottime_ns()}};
    return;
  }
  since_ns_ = stored.since_ns();
  for (const v1::StoredInterval& time : stored.downtimes())
    downtimes_.push_back(Interval::Of(time));
  downtimes_.push_back({stored.complete_until_ns(), now.boottime_ns()});
  if (downtimes_.size() > kMaxDowntimes) {
    downtimes_[1].from_ns = downtimes_[0].from_ns;
    downtimes_.erase(downtimes_.begin());
  }
  for (const v1::StoredRecorder::Absence& absence : stored.absences()) {
    const Tenant owner{absence.uid(), absence.container()};
    absences_[{owner.account(), absence.was_never_met()}] = {owner, absence.ended_ns(),
                                                             absence.was_never_met()};
  }
}

std::vector<FlightRecorder::Absence> FlightRecorder::Absences() const {
  std::vector<Absence> absences;
  for (const auto& [key, absence] : absences_) {
    if (After(absence.ended_ns, options_.keep_ns) > services_.loop.NowNs())
      absences.push_back(absence);
  }
  return absences;
}

void FlightRecorder::OnForgotten(const Process& process, bool is_early) {
  const Tenant& owner = process.tenant();
  if (is_early) {
    const auto& ending = process.model().ending;
    absences_[{owner.account(), false}] = {
        owner, ending ? ending->time_ns() : services_.loop.NowNs(), false};
  }
  if (const auto stored = stored_.extract(process.key()))
    services_.DiskOf(owner)([files = stored.mapped().files] { files->Remove(); });
}

void FlightRecorder::OnMissed(pid_t, const Tenant& owner) {
  // This kind concerns all containers with that uid, so a later absence must not replace it.
  const bool is_of_any_container = owner.container == Tenant::kUnknownContainer;
  const std::string account =
      is_of_any_container ? owner.container + std::to_string(owner.uid) : owner.account();
  absences_[{account, true}] = {owner, services_.loop.NowNs(), true};
}

uint64_t FlightRecorder::Tick(uint64_t now_ns) {
  if (shut_down_ns_) return FinishShutDown(now_ns);
  if (!options_.enabled) return kNever;
  if (now_ns < next_tick_ns_) return next_tick_ns_;
  for (Process& process : processes_.all()) SaveIfDue(process, now_ns);
  for (const Ledger::Account& account : services_.ledger.Accounts()) {
    if (!IsCrowded(services_.ledger.AllowanceOf(account.tenant, Resource::kMemory))) continue;
    services_.scheduler.Post(account.tenant,
                             [this, tenant = account.tenant] { MakeRoomFor(tenant); });
  }
  if (now_ns >= next_recorder_save_ns_) {
    next_recorder_save_ns_ = NextMultiple(now_ns, kHeartbeatNs);
    // A process that came in the last moments may not have been stored.
    SaveRecorder(Before(now_ns, 2 * kCheckpointPeriodNs));
  }
  return next_tick_ns_ = NextMultiple(now_ns, kTickNs);
}

FlightRecorder::Stored& FlightRecorder::StoredOf(const Process& process) {
  if (const auto found = stored_.find(process.key()); found != stored_.end()) return found->second;
  const auto files = std::make_shared<HistoryFiles>(directory_ + "/" + RandomId());
  return stored_.try_emplace(process.key(), services_, process.tenant(), files).first->second;
}

void FlightRecorder::SaveIfDue(Process& process, uint64_t now_ns) {
  if (!process.has_used_gpu()) return;
  Stored& stored = StoredOf(process);
  stored.disk.Set(stored.files->bytes());
  const bool is_stale = process.producer() != nullptr && now_ns >= stored.saved_ns + kHeartbeatNs;
  if (now_ns < stored.next_ns || !stored.writing.expired() ||
      (process.revision() == stored.revision && !is_stale)) {
    return;
  }
  const uint64_t rest_ns = process.model().open_work.bytes() / kOpenBytesPerSecond * kSecond;
  stored.next_ns = NextMultiple(now_ns + rest_ns, kCheckpointPeriodNs);
  const auto writing = std::make_shared<bool>();
  stored.writing = writing;
  services_.scheduler.Post(process.tenant(), [this, writing, weak = process.weak_from_this()] {
    const std::shared_ptr<Process> still = weak.lock();
    if (still && stored_.contains(still->key())) Save(*still, writing);
  });
}

void FlightRecorder::Save(const Process& process, std::shared_ptr<void> writing) {
  Stored& stored = StoredOf(process);
  const v1::ClockPair now = ReadClocks(services_.loop.clock());
  stored.revision = process.revision();
  stored.saved_ns = now.boottime_ns();
  Allowance of_the_rest = stored.disk.allowance();
  of_the_rest.used -= stored.disk.bytes();
  const bool has_room = !IsCrowded(of_the_rest, process.model().ring->used_bytes());
  const auto checkpoint = std::make_shared<Checkpoint>(
      Checkpoint::Of(process.model(), now, process.read_until_ns(), has_room));
  services_.DiskOf(process.tenant())(
      [files = stored.files, checkpoint, writing = std::move(writing)] {
        Report(files->Write(*checkpoint));
      });
}

void FlightRecorder::SaveRecorder(uint64_t complete_until_ns) {
  v1::StoredRecorder stored;
  stored.set_boot_id(BootId());
  stored.set_since_ns(since_ns_);
  *stored.mutable_saved() = ReadClocks(services_.loop.clock());
  stored.set_complete_until_ns(
      std::max(complete_until_ns, downtimes_.empty() ? 0 : downtimes_.back().until_ns));
  for (const Interval& time : downtimes_) time.Store(*stored.add_downtimes());
  std::erase_if(absences_, [&](const auto& entry) {
    return After(entry.second.ended_ns, options_.keep_ns) <= complete_until_ns;
  });
  for (const auto& [key, absence] : absences_) {
    v1::StoredRecorder::Absence& added = *stored.add_absences();
    added.set_uid(absence.owner.uid);
    added.set_container(absence.owner.container);
    added.set_ended_ns(absence.ended_ns);
    added.set_was_never_met(absence.was_never_met);
  }
  services_.disk.Post(kRecorderFile, [path = directory_ + "/" + kRecorderFile, stored] {
    Report(WriteMessageFile(path, stored));
  });
}

// An emptied history stays, so that a snapshot can say what became of its records.
void FlightRecorder::MakeRoomFor(const Tenant& tenant) {
  std::vector<Process*> theirs;
  for (Process& process : processes_.all()) {
    if (process.tenant().SharesLimitsWith(tenant)) theirs.push_back(&process);
  }
  auto turn = [](const Process* process) {
    const auto& ending = process->model().ending;
    return std::pair(ending ? ending->time_ns() : kNever, process->OldestHistoryNs());
  };
  while (IsCrowded(services_.ledger.AllowanceOf(tenant, Resource::kMemory))) {
    std::erase_if(theirs, [](const Process* process) { return !process->OldestHistoryNs(); });
    if (theirs.empty()) return;
    std::ranges::min(theirs, {}, turn)->EvictForQuota();
  }
}

void FlightRecorder::ShutDown() {
  shut_down_ns_ = services_.loop.NowNs();
  if (!options_.enabled) return;
  for (Process& process : processes_.all()) {
    process.StopTracing();
    last_syncs_.emplace_back(process.shared_from_this(), process.RequestSync());
  }
}

uint64_t FlightRecorder::FinishShutDown(uint64_t now_ns) {
  const bool is_waiting = std::ranges::any_of(
      last_syncs_, [](const auto& last) { return last.first->IsAwaiting(last.second); });
  if (is_waiting && now_ns < *shut_down_ns_ + kShutDownTimeoutNs) return now_ns + kMillisecond;
  last_syncs_.clear();
  if (std::exchange(has_stopped_, true) || !options_.enabled) return kNever;
  for (const Process& process : processes_.all()) {
    if (process.has_used_gpu() &&
        (process.producer() != nullptr || process.revision() != StoredOf(process).revision)) {
      Save(process, nullptr);
    }
  }
  SaveRecorder(*shut_down_ns_);
  return now_ns;
}

}  // namespace rocprofd::daemon
