#include "daemon/thread_trace/trace_holders.h"

#include <absl/strings/numbers.h>
#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "base/files.h"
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

absl::Status TraceHolders::Add(uint32_t gpu_id, const Holder& holder) {
  RETURN_IF_ERROR(ReplaceFile(
      PathOf(gpu_id), fmt::format("{} {} {} {} {} {} {}\n", BootId(), holder.process.pid,
                                  holder.process.start_ticks, holder.process_key, holder.owner_uid,
                                  holder.session_id, holder.expiry_ns)));
  entries_[gpu_id] = {holder};
  return absl::OkStatus();
}

void TraceHolders::Remove(uint32_t gpu_id) {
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
    const auto& [gpu_id, entry] = *next++;
    if (entry.lease == nullptr) continue;
    if (IsDone(entry, now_ns)) {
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

bool TraceHolders::IsDone(const Entry& entry, uint64_t now_ns) const {
  const Holder& holder = entry.holder;
  if (now_ns >= holder.expiry_ns || (entry.channel && entry.channel->ended())) return true;
  for (const Producer& producer : producers_.all()) {
    if (producer.identity().id != holder.process) continue;
    // Another key is another program, after an exec.
    return producer.key() != holder.process_key ||
           (!entry.channel && producer.earlier_traces_ended());
  }
  return !holder.process.IsAlive() || std::ranges::count(GpuProcesses(), holder.process.pid) == 0;
}

}  // namespace rocprofd::daemon
