#include "daemon/sessions/roster.h"

#include <algorithm>

#include "daemon/host/gpu_processes.h"
#include "daemon/host/tenant_queues.h"

namespace rocprofd::daemon {
namespace {

// A few missed processes are enough to show the gap, and any tenant can cause them.
constexpr size_t kMaxMissedPerTenant = 100;

}  // namespace

void Roster::Follow() {
  close_watch_ = processes_.WatchClosely();
  processes_.AddObserver(*this);
  for (Process& process : processes_.all()) {
    if (process.has_used_gpu() && process.is_running()) Consider(process, /*is_new=*/false);
  }
}

void Roster::StopFollowing() {
  if (!std::exchange(close_watch_, nullptr)) return;
  processes_.RemoveObserver(*this);
  for (const auto& [key, process] : std::exchange(matching_names_, {}))
    AddMissed(process->identity().id.pid, process->tenant());
}

void Roster::Consider(Process& process, bool is_new) {
  // An agent that connects after the last moment has nothing for the session.
  if (context_.is_stopping && process.producer() != nullptr) return;
  const Selector& selector = context_.selector;
  if (!selector.MatchesAllButName(process.model())) return;
  if (!selector.has_name() || recordings_.contains(process.key())) return Join(process, is_new);
  if (!matching_names_.emplace(process.key(), process.shared_from_this()).second) return;

  // A new program waits for the verdict in hsa_init.
  const DoneToken delay = is_new && process.producer() ? process.DelaySync() : nullptr;
  context_.loop.Offload(
      ComputeQueueOf(context_.owner), lifetime_,
      [selector, identity = process.model().identity] { return selector.MatchesName(*identity); },
      [this, key = process.key(), is_new, delay](bool matches) {
        const auto awaited = matching_names_.extract(key);
        if (!awaited) return;
        Process& candidate = *awaited.mapped();
        // The command line of a process that is exiting cannot be read, and might have matched.
        const bool is_unknown = !matches && candidate.identity().command.empty();
        if (matches && !(candidate.has_ended() && candidate.has_had_agent())) {
          Join(candidate, is_new);
        } else if (matches || (is_unknown && candidate.has_had_agent())) {
          AddMissed(candidate.identity().id.pid, candidate.tenant());
        }
        context_.wake();
      });
}

void Roster::Join(Process& process, bool is_new) {
  Recording* recording = Add(process.Describe(), process.tenant());
  if (recording == nullptr) return;
  recording->Follow(process, is_new);
  if (recording->is_attached()) callbacks_.on_attached(*recording);
  context_.wake();
}

void Roster::OnSuperseded(const Process& process) {
  matching_names_.erase(process.key());
  sampled_.erase(process.identity().id);
  const auto found = recordings_.find(process.key());
  if (found == recordings_.end() || context_.is_stopping) return;
  // A process that has been sampled keeps its samples.
  if (found->second->is_in_capture() || found->second->has_records()) return found->second->Close();
  --found->second->share().processes;
  recordings_.erase(found);
}

Recording* Roster::Find(uint64_t process_key) const {
  const auto found = recordings_.find(process_key);
  return found != recordings_.end() ? found->second.get() : nullptr;
}

Recording* Roster::Add(v1::Process description, const Tenant& tenant) {
  const uint64_t key = description.key();
  if (Recording* known = Find(key)) return known;
  TenantShares& shares = context_.store.shares();
  TenantShares::Share& share = shares.Of(tenant);
  if (key != capture::kNoProcess) {
    const TenantShares::Supply supply{size(), Before(kMaxProcesses, size())};
    if (!shares.Admits(share, &TenantShares::Share::processes, supply)) return nullptr;
    if (supply.room == 0) {
      callbacks_.on_full();
      return nullptr;
    }
  }
  ++share.processes;
  return (recordings_[key] = std::make_unique<Recording>(context_, std::move(description), tenant))
      .get();
}

Recording* Roster::FindOrAddSampled(const ProcessIdentity& identity, uint32_t gpu_id) {
  if (!context_.owner.Sees(identity.tenant)) return nullptr;
  if (const auto known = sampled_.find(identity.id); known != sampled_.end())
    return Find(known->second);
  if (sampled_.size() > 2 * kMaxProcesses) sampled_.clear();
  return Find(sampled_[identity.id] = processes_.FindOrAddSampled(identity, gpu_id).key());
}

void Roster::OnMissed(pid_t pid, const Tenant& owner) {
  if (context_.is_stopping || !context_.selector.MightMatch(owner)) return;
  if (context_.owner.Sees(owner)) return AddMissed(pid, owner);
  // The process may have been another container's, so its pid is withheld.
  AddMissed(0, context_.owner);
}

void Roster::AddMissed(pid_t pid, const Tenant& owner) {
  v1::Process process = daemon::Describe({.id = {pid}, .tenant = owner, .name = "unknown"}, 0);
  // An agent that is turned away keeps trying, and is listed only once.
  if (recordings_.contains(process.key()) || ++missed_[owner.account()] > kMaxMissedPerTenant)
    return;
  process.set_reason("it had ended when the daemon came to it, or was turned away");
  if (Recording* recording = Add(std::move(process), owner)) recording->AddGap(v1::GAP_GONE_UNSEEN);
}

void Roster::Describe(v1::Completeness& completeness) const {
  for (const Recording& recording : recordings()) {
    v1::ProcessAccount account = recording.Describe();
    if (account.process().key() == capture::kNoProcess) {
      completeness.mutable_device_counts()->Swap(account.mutable_counts());
      continue;
    }
    if (needs_agents_ && recording.lacks_agent()) account.add_gaps(v1::GAP_NO_AGENT);
    *completeness.add_processes() = std::move(account);
  }
  auto& accounts = *completeness.mutable_processes();
  std::stable_sort(
      accounts.pointer_begin(), accounts.pointer_end(),
      [](const auto* a, const auto* b) { return a->process().pid() < b->process().pid(); });
}

}  // namespace rocprofd::daemon
