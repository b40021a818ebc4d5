#include "daemon/sessions/sessions.h"

#include <absl/strings/ascii.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "daemon/host/topology.h"
#include "daemon/runtime/log.h"
#include "daemon/sessions/reconcile.h"

namespace rocprofd::daemon {
namespace {

constexpr uint64_t kCatalogSegmentBytes = 256 * kMB;
constexpr uint64_t kChargePeriodNs = 20 * kMillisecond;
constexpr uint64_t kExpiryPeriodNs = kSecond;

template <typename... Arguments>
absl::Status Exhausted(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return absl::ResourceExhaustedError(fmt::format(format, std::forward<Arguments>(arguments)...));
}

void ChargeFinished(Sessions::Entry& session) {
  uint64_t memory = 0, disk = 0;
  const size_t lanes = BlockLog::LaneOf(session.state.session().config().buffers_size());
  for (size_t lane = 0; lane < lanes; ++lane) {
    const BlockLog::Usage usage = session.resources.log->UsageOf(lane);
    memory += usage.unwritten_bytes;
    disk += CostOf(usage);
  }
  session.resources.memory.Set(memory);
  session.resources.disk.Set(disk);
}

bool IsOlderThan(const std::string& path, uint64_t age_ns, uint64_t now_unix_ns) {
  struct stat about;
  return stat(path.c_str(), &about) == 0 && Before(now_unix_ns, about.st_mtime * kSecond) > age_ns;
}

}  // namespace

absl::Status Spending::CheckRoom(const v1::SessionConfig& config, bool needs_lease) const {
  if (running_sessions >= quota.running_sessions) {
    return Exhausted("you are running {}, and your quota is {}; stop one",
                     Counted(running_sessions, "session"), quota.running_sessions);
  }
  if (stored_sessions >= quota.stored_sessions) {
    return Exhausted("you have {}, and your quota is {}; delete some",
                     Counted(stored_sessions, "session"), quota.stored_sessions);
  }
  if (memory.room() == 0) {
    return Exhausted("the daemon holds {} for you, which fills the {}; stop a session",
                     FormatSize(memory.used), memory.DescribeLimit());
  }
  if (needs_lease && lease_ns >= quota.lease_ns) {
    return Exhausted(
        "you have had {} of thread trace, PC sampling and counting in 24 hours, and your lease "
        "quota is {}",
        FormatDuration(lease_ns), FormatDuration(quota.lease_ns));
  }
  uint64_t reserved = 0;
  for (const v1::BufferConfig& buffer : config.buffers()) {
    if (buffer.policy() != v1::POLICY_LOSSLESS) reserved += buffer.size_bytes();
  }
  if (reserved < disk.room()) return absl::OkStatus();
  return Exhausted("your sessions take {} of {} {}{}; delete some, or ask for less",
                   FormatSize(disk.used), disk.is_share_of_node ? "the" : "your",
                   disk.DescribeLimit(),
                   reserved != 0 ? ", and these buffers need " + FormatSize(reserved) : "");
}

Sessions::Entry::Entry(Ledger& ledger, const Tenant& tenant, std::shared_ptr<BlockLog> log)
    : owner(tenant),
      resources{
          std::move(log), {ledger, tenant, Resource::kMemory}, {ledger, tenant, Resource::kDisk}} {}

Sessions::Sessions(Services& services, Processes& processes)
    : services_(services),
      processes_(processes),
      directory_(services.options.state_dir + "/sessions"),
      began_(ReadClocks(services.loop.clock())) {}

absl::Status Sessions::Recover() {
  RETURN_IF_ERROR(MakeDirectories(directory_, 0700));
  ASSIGN_OR_RETURN(const std::vector<std::string> ids, ListDirectory(directory_));
  for (const std::string& id : ids) {
    const std::string directory = fmt::format("{}/{}", directory_, id);
    absl::StatusOr<RecoveredSession> recovered = RecoverSession(directory, services_.disk);
    if (absl::IsNotFound(recovered.status()) ||
        (!recovered.ok() &&
         IsOlderThan(directory, services_.options.retention_ns, began_.unix_ns()))) {
      std::error_code harmless;
      std::filesystem::remove_all(directory, harmless);
    } else if (!recovered.ok()) {
      LogWarning(fmt::format("left session {} alone: {}", id, MessageOf(recovered.status())));
    } else {
      Reconcile(*recovered);
      const auto session =
          std::make_shared<Entry>(services_.ledger, OwnerOf(recovered->state), recovered->log);
      session->state = std::move(recovered->state);
      ChargeFinished(*session);
      by_id_[session->state.session().id()] = session;
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Sessions::Entry*> Sessions::CheckStart(const Tenant& owner,
                                                      const v1::SessionConfig& config,
                                                      const std::string& request_id,
                                                      bool needs_lease) {
  if (is_shutting_down_) return absl::UnavailableError("the daemon is shutting down");
  for (const auto& [id, earlier] : by_id_) {
    if (request_id.empty() || earlier->owner != owner || earlier->state.request_id() != request_id)
      continue;
    if (earlier->state.session().config().SerializeAsString() == config.SerializeAsString())
      return earlier.get();
    return absl::AlreadyExistsError(
        fmt::format("the request id '{}' started session {}, with other options; choose another",
                    request_id, id));
  }
  RETURN_IF_ERROR(SpendingOf(owner).CheckRoom(config, needs_lease));
  return nullptr;
}

absl::StatusOr<Sessions::Entry*> Sessions::Start(SessionPlan plan, const std::string& directory,
                                                 uint64_t connection) {
  v1::Session& described = *plan.state.mutable_session();
  const v1::SessionConfig& config = described.config();
  ASSIGN_OR_RETURN(Entry * earlier,
                   CheckStart(plan.owner, config, plan.state.request_id(), plan.needs.lease));
  if (earlier != nullptr) return earlier;
  if (Has(described.id())) return absl::AbortedError("another session has just taken its id");
  for (const auto& source : plan.sources) RETURN_IF_ERROR(source->Acquire(services_.loop.NowNs()));

  std::vector<uint64_t> segment_bytes = {kCatalogSegmentBytes};
  for (const v1::BufferConfig& buffer : config.buffers())
    segment_bytes.push_back(Buffer::SegmentBytes(buffer));
  const auto session = std::make_shared<Entry>(
      services_.ledger, plan.owner,
      std::make_shared<BlockLog>(directory, segment_bytes, services_.DiskOf(plan.owner)));
  session->connection = config.stop_on_disconnect() ? connection : 0;
  *described.mutable_created() = ReadClocks(services_.loop.clock());
  session->state = plan.state;
  session->live =
      std::make_unique<Session>(services_, processes_, std::move(plan), session->resources);
  live_.push_back(session);
  return (by_id_[session->state.session().id()] = session).get();
}

absl::StatusOr<Sessions::Entry*> Sessions::Find(const Tenant& caller, const std::string& id) {
  const auto found = by_id_.find(absl::AsciiStrToLower(absl::StripAsciiWhitespace(id)));
  if (found != by_id_.end() && caller.Sees(found->second->owner)) return found->second.get();
  return absl::NotFoundError(
      fmt::format("you have no session '{:.64}'; `rocprofctl session list` shows yours", id));
}

// One of a session's times on this boot's clock, which nobody can step. An earlier boot's times can
// only be placed by the wall clock, which is read once for all of them.
int64_t Sessions::OnThisBoot(const Entry& session, const v1::ClockPair& time) const {
  if (session.state.boot_id() == BootId()) return time.boottime_ns();
  return time.unix_ns() - began_.unix_ns() + began_.boottime_ns();
}

std::vector<v1::Session> Sessions::List(const Tenant& caller) const {
  std::multimap<int64_t, Entry*> by_age;
  for (const auto& [id, session] : by_id_) {
    if (!caller.Sees(session->owner)) continue;
    by_age.emplace(OnThisBoot(*session, session->state.session().created()), session.get());
  }
  std::vector<v1::Session> sessions;
  for (const auto& [created_ns, session] : by_age) {
    // The accounts of a finished session may be thousands, so they are set aside and not copied.
    google::protobuf::RepeatedPtrField<v1::ProcessAccount> accounts;
    auto& stored = *session->state.mutable_session()->mutable_completeness()->mutable_processes();
    accounts.Swap(&stored);
    sessions.emplace_back(session->Describe()).mutable_completeness()->clear_processes();
    accounts.Swap(&stored);
  }
  return sessions;
}

Sessions::Totals Sessions::Sum() const {
  Totals totals = {.dropped = dropped_by_retired_};
  for (const auto& [id, session] : by_id_) {
    ++(session->live ? totals.live : totals.finished);
    totals.bytes += session->resources.disk.bytes();
  }
  for (const auto& session : live_) totals.dropped += session->live->dropped();
  return totals;
}

void Sessions::Delete(const Entry& session) {
  if (session.live) session.live->Stop(v1::STOP_REASON_REQUESTED, "it was deleted");
  session.resources.log->Delete();
  by_id_.erase(std::string(session.state.session().id()));
}

void Sessions::OnDisconnect(uint64_t connection) {
  for (const auto& session : live_) {
    if (session->connection == connection) {
      session->live->Stop(v1::STOP_REASON_CLIENT_GONE, "the client that started it has gone");
    }
  }
}

void Sessions::ShutDown() {
  is_shutting_down_ = true;
  for (const auto& session : live_) {
    session->live->Stop(v1::STOP_REASON_DAEMON_STOPPED, "the daemon was shut down");
  }
}

Spending Sessions::SpendingOf(const Tenant& tenant) const {
  Ledger& ledger = services_.ledger;
  Spending spending{.quota = ledger.QuotaOf(tenant)};
  for (const auto& [id, session] : by_id_) {
    if (!session->owner.SharesLimitsWith(tenant)) continue;
    if (!session->live) ChargeFinished(*session);
    spending.running_sessions += session->live != nullptr;
    ++spending.stored_sessions;
  }
  spending.memory = ledger.AllowanceOf(tenant, Resource::kMemory);
  spending.disk = ledger.AllowanceOf(tenant, Resource::kDisk);
  spending.lease_ns = ledger.LeaseTimeOf(tenant, services_.loop.NowNs());
  return spending;
}

uint64_t Sessions::Tick(uint64_t now_ns) {
  for (const auto& session : live_) {
    if (session->live->state() == Session::State::kFinished) Retire(*session);
  }
  std::erase_if(live_, [](const auto& session) { return !session->live; });
  if (!live_.empty() && now_ns >= next_charge_ns_) {
    next_charge_ns_ = NextMultiple(now_ns, kChargePeriodNs);
    EnforceMemoryLimits();
  }
  if (now_ns >= next_expiry_ns_) {
    next_expiry_ns_ = NextMultiple(now_ns, kExpiryPeriodNs);
    LookAfterFinished(now_ns);
  }
  return by_id_.empty() ? kNever : next_expiry_ns_;
}

// Stopping an owner's largest session may be enough, and one that has ended gives its memory back
// by itself.
void Sessions::EnforceMemoryLimits() {
  std::map<std::string, Entry*> largest;  // By account.
  for (const auto& session : live_) {
    if (session->resources.memory.allowance().is_exceeded())
      largest.try_emplace(session->owner.account(), session.get());
  }
  if (largest.empty()) return;
  for (const auto& [id, session] : by_id_) {
    const auto found = largest.find(session->owner.account());
    if (found == largest.end()) continue;
    if (!session->live) ChargeFinished(*session);
    if (session->resources.memory.bytes() > found->second->resources.memory.bytes())
      found->second = session.get();
  }
  for (const auto& [account, session] : largest) {
    const Allowance memory = session->resources.memory.allowance();
    if (!session->live || !memory.is_exceeded()) continue;
    session->live->Stop(v1::STOP_REASON_QUOTA,
                        fmt::format("its owner reached the {}; record fewer processes at a time",
                                    memory.DescribeLimit()));
  }
}

void Sessions::Retire(Entry& session) {
  session.state = std::exchange(session.live, nullptr)->Describe();
  ChargeFinished(session);
  const v1::Session& ended = session.state.session();
  dropped_by_retired_ += ended.completeness().dropped();
  LogInfo(fmt::format("session {} ended, since {}: {} delivered, {} dropped", ended.id(),
                      ended.stop_message(), ended.completeness().delivered(),
                      ended.completeness().dropped()));
}

void Sessions::LookAfterFinished(uint64_t now_ns) {
  const auto kept_since_ns = static_cast<int64_t>(now_ns - services_.options.retention_ns);
  std::vector<std::shared_ptr<Entry>> expired;
  for (const auto& [id, session] : by_id_) {
    if (session->live) continue;
    if (session->resources.memory.bytes() != 0) ChargeFinished(*session);
    session->resources.log->RetryFailedWrites();
    // A snapshot's end is that of its records, which may lie long before its making.
    const v1::Session& times = session->state.session();
    const int64_t last_ns =
        std::max(OnThisBoot(*session, times.created()), OnThisBoot(*session, times.stopped()));
    if (last_ns <= kept_since_ns) expired.push_back(session);
  }
  for (const auto& session : expired) Delete(*session);
}

}  // namespace rocprofd::daemon
