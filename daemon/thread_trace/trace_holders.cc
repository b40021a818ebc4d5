#include "daemon/thread_trace/trace_holders.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/files.h"
#include "base/units.h"
#include "daemon/log.h"
#include "daemon/node/gpu_processes.h"

namespace rocprofd::daemon {

absl::Status TraceHolders::Recover() {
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
    LogInfo(fmt::format("adopted the thread-trace lease of process {} on GPU {}",
                        holder.process.pid, gpu_id));
    Lease(gpu_id, entries_[gpu_id] = {holder});
  }
  return absl::OkStatus();
}

bool TraceHolders::IsCleaningUp(uint32_t gpu_id) const {
  const auto entry = entries_.find(gpu_id);
  return entry != entries_.end() && entry->second.cleanup && entry->second.cleanup->has_started();
}

absl::Status TraceHolders::Add(uint32_t gpu_id, const Holder& holder) {
  RETURN_IF_ERROR(ReplaceFile(
      PathOf(gpu_id), fmt::format("{} {} {} {} {} {} {}\n", BootId(), holder.process.pid,
                                  holder.process.start_ticks, holder.process_key, holder.owner_uid,
                                  holder.session_id, holder.expiry_ns)));
  entries_[gpu_id] = {holder};
  return absl::OkStatus();
}

absl::Status TraceHolders::ArrangeCleanup(const Leftover& trace) {
  std::unique_ptr<Cleanup>& cleanup = entries_.at(trace.gpu_id).cleanup;
  ASSIGN_OR_RETURN(cleanup, Cleanup::StandBy(state_dir_));
  return cleanup->Note(trace);
}

void TraceHolders::Remove(uint32_t gpu_id) {
  const std::unique_ptr<Cleanup>& cleanup = entries_.at(gpu_id).cleanup;
  if (cleanup && !cleanup->has_started()) cleanup->Cancel();
  unlink(PathOf(gpu_id).c_str());
  entries_.erase(gpu_id);
}

void TraceHolders::Orphan(std::unique_ptr<TraceChannel> channel) {
  Entry& entry = entries_.at(channel->gpu_id());
  Lease(channel->gpu_id(), entry);
  channel->RequestEnd();
  entry.channel = std::move(channel);
}

bool TraceHolders::ReleaseOrphans(uint64_t now_ns) {
  bool any_left = false;
  for (auto next = entries_.begin(); next != entries_.end();) {
    auto& [gpu_id, entry] = *next++;
    if (entry.lease == nullptr) continue;
    if (Advance(gpu_id, entry, now_ns)) {
      Remove(uint32_t{gpu_id});
    } else {
      any_left = true;
    }
  }
  return any_left;
}

void TraceHolders::Lease(uint32_t gpu_id, Entry& entry) {
  entry.lease = leases_.Adopt({.gpu_ids = {gpu_id},
                               .mode = GpuMode::kThreadTrace,
                               .setting = "waiting for its process to stop tracing",
                               .owner_uid = entry.holder.owner_uid,
                               .session_id = entry.holder.session_id},
                              entry.holder.expiry_ns);
}

bool TraceHolders::Advance(uint32_t gpu_id, Entry& entry, uint64_t now_ns) {
  if (IsCleaningUp(gpu_id)) return entry.cleanup->has_ended() || now_ns >= entry.lease->expiry_ns();
  const Hardware hardware = Judge(entry, now_ns);
  if (hardware != Hardware::kLeftOn || !entry.cleanup) return hardware != Hardware::kInUse;
  entry.channel = nullptr;
  entry.lease = leases_.Adopt({.gpu_ids = {gpu_id},
                               .mode = GpuMode::kTraceCleanup,
                               .owner_uid = entry.holder.owner_uid,
                               .session_id = entry.holder.session_id},
                              now_ns + (kCleanupDeadlineSeconds + 1) * kSecond);
  entry.cleanup->Start();
  return false;
}

TraceHolders::Hardware TraceHolders::Judge(const Entry& entry, uint64_t now_ns) const {
  const Holder& holder = entry.holder;
  if (entry.channel && entry.channel->ended()) {
    return entry.channel->may_be_on() ? Hardware::kLeftOn : Hardware::kOff;
  }
  if (now_ns >= holder.expiry_ns) return Hardware::kLeftOn;
  for (const Producer& producer : producers_.all()) {
    if (producer.identity().id != holder.process) continue;
    // Another key is another program, after an exec.
    if (producer.key() != holder.process_key) return Hardware::kLeftOn;
    return !entry.channel && producer.earlier_traces_ended() ? Hardware::kOff : Hardware::kInUse;
  }
  const bool has_gpu =
      holder.process.IsAlive() && std::ranges::count(GpuProcesses(), holder.process.pid) != 0;
  return has_gpu ? Hardware::kInUse : Hardware::kLeftOn;
}

}  // namespace rocprofd::daemon
