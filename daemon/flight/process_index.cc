#include "daemon/flight/process_index.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <tuple>

#include "base/files.h"
#include "base/text.h"
#include "daemon/log.h"
#include "daemon/node/topology.h"
#include "rocprofd/v1/state.pb.h"

namespace rocprofd::daemon {
namespace {

using Entry = v1::StoredProcesses::Entry;

constexpr size_t kMaxFileBytes = 64 * kMB;
// A daemon that restarts over and over must not carry ever more along.
constexpr size_t kMaxLost = 4096;

Entry EntryOf(const LostProcess& one) {
  Entry entry;
  *entry.mutable_process() = one.process;
  entry.set_start_ticks(one.identity.id.start_ticks);
  entry.set_container(one.identity.tenant.container);
  entry.set_pid_namespace(one.identity.pid_namespace);
  for (const pid_t pid : one.identity.namespace_pids) entry.add_namespace_pids(pid);
  entry.set_tag(ValidUtf8(one.tag));
  entry.set_ended_unix_ns(one.ended_unix_ns);
  if (one.death) *entry.mutable_death() = *one.death;
  return entry;
}

ProcessIdentity IdentityOf(const Entry& entry) {
  const v1::Process& process = entry.process();
  return {.id = {static_cast<pid_t>(process.pid()), entry.start_ticks()},
          .tenant = {process.uid(), entry.container(), process.pod().namespace_()},
          .placement = {.job = process.job(),
                        .container_id = process.container_id(),
                        .pod_uid = process.pod().uid(),
                        .pod_name = process.pod().name(),
                        .pod_namespace = process.pod().namespace_(),
                        .container_name = process.pod().container()},
          .pid_namespace = entry.pid_namespace(),
          .namespace_pids = {entry.namespace_pids().begin(), entry.namespace_pids().end()},
          .name = process.name(),
          .command = {process.command().begin(), process.command().end()}};
}

}  // namespace

ProcessIndex::ProcessIndex(std::string path, uint64_t keep_ns, Worker& disk)
    : path_(std::move(path)), disk_(disk) {
  v1::StoredProcesses stored;
  if (!stored.ParseFromString(ReadFile(path_, kMaxFileBytes).value_or(""))) {
    LogWarning(path_ + " is damaged, so snapshots cannot name the last daemon's processes");
    return;
  }
  // The wall clock links two boots. One that was still running may have ended just now.
  const v1::ClockPair now = ReadClocks();
  for (const Entry& entry : stored.entries()) {
    const uint64_t ended_ns =
        entry.ended_unix_ns() != 0 ? std::min(entry.ended_unix_ns(), now.unix_ns()) : now.unix_ns();
    const uint64_t age_ns = now.unix_ns() - ended_ns;
    if (age_ns >= keep_ns) continue;
    lost_.push_back({IdentityOf(entry), entry.process(), entry.tag(),
                     entry.has_death() ? std::optional(entry.death()) : std::nullopt, ended_ns,
                     now.boottime_ns() + std::min(keep_ns - age_ns, kNever - now.boottime_ns())});
  }
  std::ranges::stable_sort(lost_, std::greater(), &LostProcess::ended_unix_ns);
  if (lost_.size() > kMaxLost) lost_.resize(kMaxLost);
}

void ProcessIndex::Forget(uint64_t process_key) {
  std::erase_if(lost_, [&](const LostProcess& one) { return one.process.key() == process_key; });
}

void ProcessIndex::Update(std::span<const std::shared_ptr<History>> histories, uint64_t now_ns,
                          bool is_last) {
  std::erase_if(lost_, [&](const LostProcess& one) { return one.kept_until_ns <= now_ns; });
  size_t hash = lost_.size() + 1;
  for (const auto& history : histories) {
    const std::tuple state(hash, history->process().key(), history->ended_ns().value_or(0),
                           history->death().has_value());
    hash = absl::HashOf(state);
  }
  if (hash == saved_hash_ || (is_writing_->exchange(true) && !is_last)) return;
  saved_hash_ = hash;

  const v1::ClockPair now = ReadClocks();
  v1::StoredProcesses stored;
  for (const LostProcess& one : lost_) *stored.add_entries() = EntryOf(one);
  for (const auto& history : histories) {
    const std::optional<uint64_t> ended_ns = history->ended_ns();
    *stored.add_entries() =
        EntryOf({history->identity(), history->process(), history->tag(), history->death(),
                 ended_ns ? now.unix_ns() - (now.boottime_ns() - *ended_ns) : 0});
  }
  disk_.Post([path = path_, stored = std::move(stored), is_writing = is_writing_] {
    // Without it, a snapshot still says that it reaches back past a restart.
    ReplaceFile(path, stored.SerializeAsString()).IgnoreError();
    *is_writing = false;
  });
}

}  // namespace rocprofd::daemon
