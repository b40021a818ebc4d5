#include "daemon/sessions/roster.h"

#include <algorithm>

#include "daemon/node/gpu_processes.h"

namespace rocprofd::daemon {
namespace {

// A few make the point, and any tenant can cause them.
constexpr size_t kMaxMissedProcesses = 100;

}  // namespace

Recording* Roster::Add(const v1::Process& process) {
  if (const auto found = recordings_.find(process.key()); found != recordings_.end()) {
    return found->second.get();
  }
  if (recordings_.size() == kMaxProcesses) {
    on_full_();
    return nullptr;
  }
  return (recordings_[process.key()] = std::make_unique<Recording>(context_, process)).get();
}

Recording* Roster::AddWithAgent(Producer& producer) {
  const ProcessIdentity& identity = producer.identity();
  v1::Process process = producer.Describe();
  if (!context_.selector.Matches(identity, process, producer.tag())) {
    if (context_.selector.CannotJudge(identity)) AddMissed(identity.id.pid, identity.tenant);
    return nullptr;
  }
  seen_.insert(identity.program());
  missing_.erase(identity.program());
  if (!producer.passive()) process.set_agent_state(v1::AGENT_STATE_RECORDING);
  Recording* recording = Add(process);
  if (recording == nullptr) return nullptr;
  by_id_[identity.id] = recording;
  watched_[identity.id] = {producer.end_watch(), identity.program(), recording};
  return recording;
}

Recording* Roster::FindOrAddSampled(const ProcessIdentity& identity) {
  if (by_id_.size() > 2 * kMaxProcesses) {
    std::erase_if(by_id_, [](const auto& entry) { return entry.second == nullptr; });
  }
  const auto [entry, is_new] = by_id_.try_emplace(identity.id);
  if (!is_new) return entry->second;
  const v1::Process process = DescribeWithoutAgent(identity);
  if (!context_.selector.Matches(identity, process, "")) return nullptr;
  seen_.insert(identity.program());
  missing_.erase(identity.program());
  Recording* recording = entry->second = Add(process);
  if (recording == nullptr) return nullptr;
  if (needs_agents_) recording->AddGap(v1::GAP_NO_AGENT);
  watched_[identity.id] = {std::make_shared<EndWatch>(identity.id), identity.program(), recording};
  return recording;
}

void Roster::AddMissed(pid_t pid, const Tenant& owner) {
  if (!context_.selector.MightMatch(owner) || missed_ == kMaxMissedProcesses) return;
  v1::Process process = daemon::Describe({.id = {pid}, .tenant = owner, .name = "unknown"}, 0);
  if (recordings_.contains(process.key())) return;  // One that is turned away keeps trying.
  ++missed_;
  process.set_reason("it had ended when the daemon came to it, or was turned away");
  if (Recording* recording = Add(process)) recording->AddGap(v1::GAP_GONE_UNSEEN);
}

void Roster::LookForMissing(const Producers& producers) {
  judged_.clear();
  LookForNewMissing(producers);
}

void Roster::LookForNewMissing(const Producers& producers) {
  // Until a process has a queue, it has done nothing that we could miss.
  auto is_news = [&](pid_t pid) {
    return !judged_.contains(pid) && !GpusOfProcess(pid).empty() && judged_.insert(pid).second;
  };
  for (const ProcessIdentity& identity : producers.WithoutAgent(is_news)) {
    const ProgramId program = identity.program();
    if (seen_.contains(program) || missing_.size() == kMaxProcesses) continue;
    v1::Process process = DescribeWithoutAgent(identity);
    if (!context_.selector.Matches(identity, process, "")) continue;
    process.clear_command();
    seen_.insert(program);
    v1::ProcessAccount& account = missing_[program];
    *account.mutable_process() = std::move(process);
    if (needs_agents_) account.add_gaps(v1::GAP_NO_AGENT);
    watched_[identity.id] = {std::make_shared<EndWatch>(identity.id), program, nullptr};
  }
}

void Roster::LookForDeaths() {
  std::erase_if(watched_, [&](const auto& entry) {
    const auto& [watch, program, recording] = entry.second;
    // While its agent is connected, the producer has the last word.
    if ((recording != nullptr && recording->producer() != nullptr) || !watch->Look()) return false;
    const std::optional<v1::Death> death = watch->death();
    if (recording != nullptr) {
      recording->set_death(death);
    } else if (const auto missing = missing_.find(program); missing != missing_.end() && death) {
      *missing->second.mutable_death() = *death;
    }
    return true;
  });
}

void Roster::Describe(v1::Completeness& completeness) const {
  for (const Recording& recording : recordings())
    *completeness.add_processes() = recording.Describe();
  for (const auto& [program, account] : missing_) *completeness.add_processes() = account;
  auto& accounts = *completeness.mutable_processes();
  std::stable_sort(
      accounts.pointer_begin(), accounts.pointer_end(),
      [](const auto* a, const auto* b) { return a->process().pid() < b->process().pid(); });
}

}  // namespace rocprofd::daemon
