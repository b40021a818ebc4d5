#include "daemon/flight/flight_recorder.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/text.h"
#include "base/units.h"
#include "daemon/log.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kTickNs = 200 * kMillisecond;
constexpr size_t kMaxEndedProcesses = 1024;
// A job that crashes in a loop must not fill its owner's disk quota at once.
constexpr size_t kMaxSavesPerHour = 32;
constexpr uint64_t kHourNs = 3600 * kSecond;
// How far an automatic snapshot reaches before the trouble began.
constexpr uint64_t kLeadNs = 60 * kSecond;

// The last quarter of a tenant's memory is for their sessions.
bool IsCrowded(const MemoryCharge& charge) { return charge.total() > charge.quota() / 4 * 3; }

}  // namespace

FlightRecorder::FlightRecorder(const FlightRecorderOptions& options, Producers& producers)
    : options_(options), producers_(producers), ledger_(producers.ledger()) {
  if (options.enabled) producers.OnEachNew([this](Producer& producer) { Record(producer); });
}

void FlightRecorder::Recover(const std::string& state_dir, bool is_restart, Worker& disk) {
  if (!enabled()) return;
  index_.emplace(state_dir + "/flight-recorder", options_.keep_ns, disk);
  if (is_restart) restarted_ns_ = abi::BoottimeNs();
}

void FlightRecorder::OnMissed(const Tenant& owner) {
  if (enabled()) last_missed_[owner.account()] = {owner, abi::BoottimeNs()};
}

std::vector<const LostProcess*> FlightRecorder::Lost() const {
  std::vector<const LostProcess*> lost;
  for (const LostProcess& one : agentless_.ended()) lost.push_back(&one);
  if (!index_) return lost;
  for (const LostProcess& one : index_->lost()) lost.push_back(&one);
  return lost;
}

void FlightRecorder::LookForAgentless(uint64_t now_ns) {
  if (!enabled()) return;
  auto was_recorded = [&](const ProgramId& program) {
    return std::ranges::any_of(
        histories_, [&](const auto& history) { return history->identity().program() == program; });
  };
  agentless_.Look(producers_, now_ns, was_recorded, [&](const Tenant& owner) {
    last_forgotten_[owner.account()] = {owner, now_ns};
  });
}

std::vector<const ProcessIdentity*> FlightRecorder::EndedProcesses() const {
  std::vector<const ProcessIdentity*> ended;
  for (const auto& history : histories_) {
    if (history->ended_ns()) ended.push_back(&history->identity());
  }
  std::ranges::reverse(ended);
  for (const LostProcess* one : Lost()) {
    // The agent of one that still runs is about to connect.
    if (!one->identity.id.IsAlive()) ended.push_back(&one->identity);
  }
  return ended;
}

std::vector<Tenant> FlightRecorder::OwnersIn(const std::map<std::string, Forgotten>& by_account) {
  std::vector<Tenant> owners;
  owners.reserve(by_account.size());
  for (const auto& [account, forgotten] : by_account) owners.push_back(forgotten.owner);
  return owners;
}

void FlightRecorder::ShutDown() {
  if (index_) index_->Update(histories_, abi::BoottimeNs(), /*is_last=*/true);
}

uint64_t FlightRecorder::Tick(uint64_t now_ns, Save save) {
  if (!enabled()) return kNever;
  if (now_ns < next_tick_ns_) return next_tick_ns_;
  for (const auto& history : histories_) {
    SaveMishaps(*history, now_ns, save);
    history->Tick(now_ns);
  }
  LookForAgentless(now_ns);
  ForgetEnded(now_ns);
  if (index_) index_->Update(histories_, now_ns);
  std::set<std::string> relieved;
  for (const auto& history : histories_) {
    const Tenant& tenant = history->identity().tenant;
    if (IsCrowded(history->charge()) && relieved.insert(tenant.account()).second)
      MakeRoomFor(*history);
  }
  return next_tick_ns_ = now_ns + kTickNs;
}

void FlightRecorder::Record(Producer& producer) {
  if (index_) index_->Forget(producer.key());
  agentless_.OnAgent(producer.identity().program());
  for (const auto& history : histories_) {
    if (history->process().key() == producer.key() &&
        history->identity().tenant == producer.identity().tenant)
      return history->Reconnect(producer);
  }
  histories_.push_back(std::make_shared<History>(producer, options_.bytes, ledger_, encoder_));
}

void FlightRecorder::SaveMishaps(History& history, uint64_t now_ns, Save save) {
  const ProcessIdentity& process = history.identity();
  auto save_last = [&](uint64_t last_ns, const std::string& what) {
    v1::SessionConfig config;
    config.mutable_snapshot()->set_last_ns(last_ns);
    config.mutable_selector()->add_pids(process.PidSeenBy(process));
    const std::string why = fmt::format("process {} ({}) {}", process.id.pid, process.name, what);
    const absl::Status saved = MaySave(process.tenant, now_ns)
                                   ? save(process, config, why)
                                   : absl::ResourceExhaustedError(fmt::format(
                                         "its owner has had {} within an hour", kMaxSavesPerHour));
    if (saved.ok()) return;
    LogWarning(fmt::format("saved no snapshot when process {} {}: {}", process.id.pid, what,
                           MessageOf(saved)));
  };

  if (const uint64_t left = history.TakeDeath(); left != 0 && options_.save_on_death) {
    save_last(kLeadNs, fmt::format("ended with {} in flight",
                                   Counted(left, "dispatch or copy", "dispatches or copies")));
  }
  if (options_.save_after_ns == 0) return;
  if (const auto stalled = history.TakeStall(options_.save_after_ns, now_ns)) {
    save_last(
        now_ns - stalled->work.submit_ns + kLeadNs,
        fmt::format("had not seen dispatch {} on queue {} end {} after its submission",
                    stalled->work.id, stalled->queue_id, FormatDuration(options_.save_after_ns)));
  }
}

bool FlightRecorder::MaySave(const Tenant& tenant, uint64_t now_ns) {
  std::erase_if(recent_saves_, [&](const auto& save) { return save.first + kHourNs <= now_ns; });
  const size_t saves = std::ranges::count_if(
      recent_saves_, [&](const auto& save) { return save.second.SharesLimitsWith(tenant); });
  if (saves >= kMaxSavesPerHour) return false;
  recent_saves_.emplace_back(now_ns, tenant);
  return true;
}

void FlightRecorder::ForgetEnded(uint64_t now_ns) {
  auto has_ended = [](const auto& history) { return history->ended_ns().has_value(); };
  auto is_too_old = [&](uint64_t ended_ns) {
    return ended_ns <= now_ns && now_ns - ended_ns >= options_.keep_ns;
  };
  std::erase_if(histories_, [&](const auto& history) {
    return has_ended(history) && is_too_old(*history->ended_ns());
  });
  for (auto* by_account : {&last_forgotten_, &last_missed_})
    std::erase_if(*by_account, [&](const auto& last) { return is_too_old(last.second.ended_ns); });
  size_t ended = std::ranges::count_if(histories_, has_ended);
  if (ended <= kMaxEndedProcesses) return;

  // Whoever has the most gives way, so that one tenant's short programs cost no other's.
  std::map<std::string, std::vector<std::shared_ptr<History>>> by_account;
  for (const auto& history : histories_ | std::views::filter(has_ended))
    by_account[history->identity().tenant.account()].push_back(history);
  for (; ended > kMaxEndedProcesses; --ended) {
    auto& [account, most] = *std::ranges::max_element(
        by_account, {}, [](const auto& entry) { return entry.second.size(); });
    const auto oldest = std::ranges::min_element(most, {}, &History::ended_ns);
    last_forgotten_[account] = {(*oldest)->identity().tenant, *(*oldest)->ended_ns()};
    std::erase(histories_, *oldest);
    most.erase(oldest);
  }
}

// An emptied history stays, so that a snapshot can say what became of its records.
void FlightRecorder::MakeRoomFor(const History& crowded) {
  std::vector<History*> theirs;
  for (const auto& history : histories_) {
    if (history->identity().tenant.SharesLimitsWith(crowded.identity().tenant))
      theirs.push_back(history.get());
  }
  auto turn = [](const History* history) {
    return std::pair(history->ended_ns().value_or(kNever), history->OldestBlockNs());
  };
  while (IsCrowded(crowded.charge())) {
    std::erase_if(theirs, [](const History* history) { return !history->OldestBlockNs(); });
    if (theirs.empty()) return;
    std::ranges::min(theirs, {}, turn)->EvictForQuota();
  }
}

}  // namespace rocprofd::daemon
