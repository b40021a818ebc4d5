#include "daemon/sources/agent_leases/lease_holders.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <sstream>

#include "base/files.h"
#include "base/units.h"
#include "daemon/host/gpu_processes.h"
#include "daemon/runtime/log.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kOrphanPeriodNs = 100 * kMillisecond;

}  // namespace

absl::Status LeaseHolders::Recover() {
  RETURN_IF_ERROR(MakeDirectories(directory_, 0700));
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(directory_));
  for (const std::string& name : names) {
    std::istringstream words(ReadFile(directory_ + "/" + name).value_or(""));
    std::string boot_id;
    Holder holder;
    words >> boot_id >> holder.process.pid >> holder.process.start_ticks >> holder.process_key >>
        holder.owner_uid >> holder.session_id >> holder.expiry_ns;
    uint32_t gpu_id = 0;
    if (!words || boot_id != BootId() || !absl::SimpleAtoi(name, &gpu_id)) {
      unlink((directory_ + "/" + name).c_str());
      continue;
    }
    if (std::string mode; words >> mode) holder.mode = GpuMode::kDispatchCounting;
    LogInfo(fmt::format("adopted the lease of process {} on GPU {}", holder.process.pid, gpu_id));
    entries_[gpu_id].holder = holder;
    Lease(gpu_id, entries_[gpu_id]);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::shared_ptr<const GpuLease>> LeaseHolders::Acquire(const LeaseRequest& request,
                                                                      uint64_t now_ns) {
  ReleaseOrphans(now_ns);
  return leases_.Acquire(request, now_ns);
}

bool LeaseHolders::MayBeFreeSoon(uint32_t gpu_id) const {
  const auto found = entries_.find(gpu_id);
  if (found == entries_.end()) return false;
  const Entry& entry = found->second;
  const Process* process = processes_.FindRunning(entry.holder.process);
  const bool is_connected = process && process->producer() && !process->producer()->has_hung_up();
  return entry.is_cleaning_up() || (!is_connected && !entry.has_gpu.value_or(false));
}

absl::Status LeaseHolders::Add(uint32_t gpu_id, const Holder& holder) {
  RETURN_IF_ERROR(ReplaceFile(
      PathOf(gpu_id), fmt::format("{} {} {} {} {} {} {}{}\n", BootId(), holder.process.pid,
                                  holder.process.start_ticks, holder.process_key, holder.owner_uid,
                                  holder.session_id, holder.expiry_ns,
                                  holder.mode == GpuMode::kDispatchCounting ? " counters" : "")));
  entries_[gpu_id].holder = holder;
  return absl::OkStatus();
}

absl::Status LeaseHolders::ArrangeCleanup(const Leftover& leftover) {
  absl::StatusOr<std::unique_ptr<Cleanup>> cleanup = Cleanup::Arrange(state_dir_, leftover);
  if (!cleanup.ok()) {
    Remove(leftover.gpu_id);
    return cleanup.status();
  }
  entries_.at(leftover.gpu_id).cleanup = *std::move(cleanup);
  return absl::OkStatus();
}

void LeaseHolders::Remove(uint32_t gpu_id) {
  const std::unique_ptr<Cleanup>& cleanup = entries_.at(gpu_id).cleanup;
  if (cleanup && !cleanup->has_started()) cleanup->Cancel();
  unlink(PathOf(gpu_id).c_str());
  entries_.erase(gpu_id);
}

void LeaseHolders::Orphan(std::unique_ptr<LeaseChannel> channel) {
  Entry& entry = entries_.at(channel->gpu_id());
  Lease(channel->gpu_id(), entry);
  channel->RequestEnd();
  entry.channel = std::move(channel);
}

uint64_t LeaseHolders::ReleaseOrphans(uint64_t now_ns) {
  uint64_t due_ns = kNever;
  for (auto next = entries_.begin(); next != entries_.end();) {
    auto& [gpu_id, entry] = *next++;
    if (entry.lease == nullptr) continue;
    if (Advance(gpu_id, entry, now_ns)) {
      Remove(uint32_t{gpu_id});
    } else {
      due_ns = now_ns + kOrphanPeriodNs;
    }
  }
  return due_ns;
}

void LeaseHolders::Lease(uint32_t gpu_id, Entry& entry) {
  entry.lease = leases_.Adopt({.gpu_ids = {gpu_id},
                               .mode = entry.holder.mode,
                               .setting = "waiting for its process to stop",
                               .owner = {entry.holder.owner_uid},
                               .session_id = entry.holder.session_id},
                              entry.holder.expiry_ns);
}

bool LeaseHolders::Advance(uint32_t gpu_id, Entry& entry, uint64_t now_ns) {
  if (entry.is_cleaning_up())
    return entry.cleanup->has_ended() || now_ns >= entry.lease->expiry_ns();
  const Hardware hardware = CheckHardware(entry, now_ns);
  if (hardware != Hardware::kLeftOn || !entry.cleanup) return hardware != Hardware::kInUse;
  entry.channel = nullptr;
  entry.lease = leases_.Adopt({.gpu_ids = {gpu_id},
                               .mode = GpuMode::kCleanup,
                               .owner = {entry.holder.owner_uid},
                               .session_id = entry.holder.session_id},
                              now_ns + kCleanupTimeoutNs);
  entry.cleanup->Start();
  return false;
}

LeaseHolders::Hardware LeaseHolders::CheckHardware(Entry& entry, uint64_t now_ns) {
  const Holder& holder = entry.holder;
  if (entry.channel && entry.channel->ended()) {
    return entry.channel->may_be_on() ? Hardware::kLeftOn : Hardware::kOff;
  }
  if (now_ns >= holder.expiry_ns) return Hardware::kLeftOn;
  if (const Process* process = processes_.FindRunning(holder.process);
      process && process->producer()) {
    // Another key is another program, after an exec.
    if (process->key() != holder.process_key) return Hardware::kLeftOn;
    const bool is_off = !entry.channel && process->producer()->earlier_leases_ended();
    return is_off ? Hardware::kOff : Hardware::kInUse;
  }
  if (now_ns >= entry.next_look_ns) {
    entry.next_look_ns = kNever;
    loop_.Offload(
        "lease-holders", entry.lifetime,
        [id = holder.process] { return id.IsAlive() && HasDriverOpen(id.pid); },
        [this, &entry](bool has_gpu) {
          entry.has_gpu = has_gpu;
          entry.next_look_ns = loop_.NowNs() + kOrphanPeriodNs / 2;
        });
  }
  return entry.has_gpu.value_or(true) ? Hardware::kInUse : Hardware::kLeftOn;
}

}  // namespace rocprofd::daemon
