#include "daemon/sessions/sessions.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <filesystem>

#include "base/random_id.h"
#include "daemon/log.h"
#include "daemon/node/topology.h"
#include "daemon/sessions/reconcile.h"
#include "daemon/tenants/audit.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxRequestIdBytes = 256;
constexpr uint64_t kCatalogSegmentBytes = 256 * kMB;
constexpr uint64_t kQuotaCheckNs = 10 * kMillisecond;
constexpr uint64_t kExpiryCheckNs = kSecond;
constexpr uint64_t kOrphanCheckNs = 100 * kMillisecond;
constexpr uint64_t kMaxStartLeadNs = 365 * kDay;

// So that a client can give a session one id on several nodes.
bool NamesSession(const std::string& request_id) {
  return request_id.size() == 16 &&
         request_id.find_first_not_of("0123456789abcdef") == std::string::npos;
}

template <typename Measure>
uint64_t SumOverLanes(const Session& session, Measure measure) {
  const size_t lanes = BlockLog::LaneOf(session.state.session().config().buffers_size());
  uint64_t sum = 0;
  for (size_t lane = 0; lane < lanes; ++lane)
    sum += std::invoke(measure, session.log->UsageOf(lane));
  return sum;
}

uint64_t DiskOf(const Session& session) {
  return session.live ? session.live->ChargedBytes() : SumOverLanes(session, CostOf);
}

uint64_t MemoryOf(const Session& session) { return session.memory ? session.memory->bytes() : 0; }

uint64_t UnwrittenBytes(const Session& session) {
  return SumOverLanes(session, &BlockLog::Usage::unwritten_bytes);
}

// One of a session's times on this boot's clock, which nobody can step. An earlier boot's times can
// only be placed by the wall clock, which is read once for all of them.
int64_t OnThisBoot(const Session& session, const v1::ClockPair& time) {
  if (session.state.boot_id() == BootId()) return time.boottime_ns();
  static const v1::ClockPair kReference = ReadClocks();
  return time.unix_ns() - kReference.unix_ns() + kReference.boottime_ns();
}

bool IsOlderThan(const std::string& path, uint64_t age_ns) {
  struct stat about;
  if (stat(path.c_str(), &about) != 0) return false;
  const uint64_t now_ns = ReadClocks().unix_ns(), changed_ns = about.st_mtime * kSecond;
  return changed_ns < now_ns && now_ns - changed_ns > age_ns;
}

absl::Status CheckStartTime(const v1::SessionConfig& config, uint64_t now_unix_ns) {
  if (!config.has_start_unix_ns()) return absl::OkStatus();
  // Nodes that are told one time hear of it at different moments, so a little lateness is normal.
  const uint64_t at = config.start_unix_ns();
  if (at <= now_unix_ns + kMaxStartLeadNs && at + 10 * kSecond >= now_unix_ns)
    return absl::OkStatus();
  return absl::InvalidArgumentError(fmt::format(
      "the start time, {}, {}; the node's time is {}", FormatTime(at),
      at < now_unix_ns ? "has passed" : "is over a year ahead", FormatTime(now_unix_ns)));
}

}  // namespace

Sessions::Sessions(const Options& options, Producers& producers, Worker& disk)
    : options_(options),
      directory_(options.state_dir + "/sessions"),
      producers_(producers),
      disk_(disk) {
  producers.OnEachNew([this](Producer& producer) {
    for (const auto& session : live_) session->live->Offer(producer);
  });
  producers.set_on_missed([this](pid_t pid, const Tenant& owner) {
    for (const auto& session : live_) session->live->OnMissed(pid, owner);
    flight_recorder_.OnMissed(owner);
  });
}

absl::Status Sessions::Recover() {
  RETURN_IF_ERROR(trace_holders_.Recover());
  const bool is_restart = access(directory_.c_str(), F_OK) == 0;
  flight_recorder_.Recover(options_.state_dir, is_restart, disk_);
  RETURN_IF_ERROR(MakeDirectories(directory_, 0700));
  ASSIGN_OR_RETURN(const std::vector<std::string> ids, ListDirectory(directory_));
  for (const std::string& id : ids) {
    const std::string directory = fmt::format("{}/{}", directory_, id);
    absl::StatusOr<RecoveredSession> recovered = RecoverSession(directory, disk_);
    if (absl::IsNotFound(recovered.status()) ||
        (!recovered.ok() && IsOlderThan(directory, options_.retention_ns))) {
      std::error_code harmless;
      std::filesystem::remove_all(directory, harmless);
    } else if (!recovered.ok()) {
      LogWarning(fmt::format("left session {} alone: {}", id, MessageOf(recovered.status())));
    } else {
      Reconcile(*recovered);
      const v1::StoredSession& state = recovered->state;
      by_id_[state.session().id()] = std::make_shared<Session>(
          Session{.owner = {state.session().owner_uid(), state.container()},
                  .log = recovered->log,
                  .state = state});
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Session*> Sessions::Start(const Caller& caller, v1::SessionConfig config_untrusted,
                                         const std::string& request_id,
                                         const std::string& why_snapshot) {
  if (shutting_down_) return absl::UnavailableError("the daemon is shutting down");
  if (request_id.size() > kMaxRequestIdBytes) {
    return absl::InvalidArgumentError(
        fmt::format("a request id may have at most {} bytes", kMaxRequestIdBytes));
  }
  RETURN_IF_ERROR(Normalize(config_untrusted));
  const v1::SessionConfig& config = config_untrusted;
  const Tenant& owner = caller.process.tenant;
  for (const auto& [id, earlier] : by_id_) {
    if (request_id.empty() || earlier->owner != owner || earlier->state.request_id() != request_id)
      continue;
    if (earlier->state.session().config().SerializeAsString() == config.SerializeAsString()) {
      return earlier.get();
    }
    return absl::AlreadyExistsError(
        fmt::format("the request id '{}' started session {}, with other options; choose another",
                    request_id, id));
  }
  const v1::Node node = ReadNode();
  RETURN_IF_ERROR(CheckStartTime(config, node.clock().unix_ns()));
  const Quota& quota = ledger_.QuotaOf(owner);
  const Spending spending = SpendingOf(owner);
  RETURN_IF_ERROR(CheckRoom(quota, spending, config,
                            config.trace().has_thread_trace() || config.trace().has_pc_sampling()));
  const bool needs_agent =
      !AsksOnlyForSamples(config.trace()) || IsKfdMethod(config.trace().pc_sampling().method());
  std::unique_ptr<Snapshot> snapshot;
  std::vector<const ProcessIdentity*> ended;
  if (config.has_snapshot()) {
    ASSIGN_OR_RETURN(snapshot, Snapshot::Create(config, flight_recorder_, why_snapshot));
    flight_recorder_.LookForAgentless(abi::BoottimeNs());
    ended = flight_recorder_.EndedProcesses();
  }
  ASSIGN_OR_RETURN(Selector selector, Selector::Resolve(config.selector(), caller.process, node,
                                                        producers_, needs_agent, ended));

  const std::string id =
      NamesSession(request_id) && !by_id_.contains(request_id) ? request_id : RandomId();
  std::unique_ptr<SessionSampling> sampling;
  if (config.trace().has_pc_sampling()) {
    ASSIGN_OR_RETURN(sampling, SessionSampling::Plan({id, config, selector, owner, node},
                                                     producers_, sampling_sources_, leases_));
  }
  std::unique_ptr<ThreadTrace> thread_trace;
  if (config.trace().has_thread_trace()) {
    const uint64_t free_bytes = quota.disk_bytes - spending.disk_bytes;
    ASSIGN_OR_RETURN(
        thread_trace,
        ThreadTrace::Create({id, config, selector, owner, node, free_bytes},
                            {options_.thread_trace, leases_, trace_holders_, producers_}));
  }
  // A chosen id may be that of a session whose files are still being removed.
  const std::string directory = directory_ + "/" + (id == request_id ? RandomId() : id);
  RETURN_IF_ERROR(BlockLog::MakeDirectory(directory));
  std::vector<uint64_t> segment_bytes = {kCatalogSegmentBytes};
  for (const v1::BufferConfig& buffer : config.buffers())
    segment_bytes.push_back(Buffer::SegmentBytes(buffer));

  auto session = std::make_shared<Session>(
      Session{.owner = owner,
              .connection = config.stop_on_disconnect() ? caller.connection : 0,
              .log = std::make_shared<BlockLog>(directory, segment_bytes, disk_),
              .memory = std::make_unique<MemoryCharge>(ledger_, owner)});
  session->state.set_container(owner.container);
  session->state.set_boot_id(BootId());
  session->state.set_request_id(request_id);
  v1::Session& described = *session->state.mutable_session();
  described.set_id(id);
  described.set_owner_uid(owner.uid);
  *described.mutable_config() = config;
  *described.mutable_created() = node.clock();
  session->live = std::make_unique<LiveSession>(session->state, node, std::move(selector),
                                                *session->log, producers_, std::move(sampling),
                                                std::move(thread_trace), std::move(snapshot));
  live_.push_back(session);
  return (by_id_[id] = std::move(session)).get();
}

absl::StatusOr<Session*> Sessions::Find(const Tenant& caller, const std::string& id) {
  const auto found = by_id_.find(absl::AsciiStrToLower(absl::StripAsciiWhitespace(id)));
  if (found != by_id_.end() && caller.Sees(found->second->owner)) return found->second.get();
  return absl::NotFoundError(
      fmt::format("you have no session '{:.64}'; `rocprofctl session list` shows yours", id));
}

std::vector<v1::Session> Sessions::List(const Tenant& caller) const {
  std::multimap<int64_t, const Session*> by_age;
  for (const auto& [id, session] : by_id_) {
    if (!caller.Sees(session->owner)) continue;
    by_age.emplace(OnThisBoot(*session, session->state.session().created()), session.get());
  }
  std::vector<v1::Session> sessions;
  for (const auto& [created_ns, session] : by_age) {
    sessions.emplace_back(session->Describe()).mutable_completeness()->clear_processes();
  }
  return sessions;
}

Sessions::Totals Sessions::Sum() const {
  Totals totals = {.dropped = dropped_by_retired_};
  for (const auto& [id, session] : by_id_) {
    ++(session->live ? totals.live : totals.finished);
    totals.bytes += DiskOf(*session);
  }
  for (const auto& session : live_) totals.dropped += session->Describe().completeness().dropped();
  return totals;
}

void Sessions::Delete(const Session& session) {
  if (session.live) session.live->Stop(v1::STOP_REASON_REQUESTED, "it was deleted");
  session.log->Delete();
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
  shutting_down_ = true;
  flight_recorder_.ShutDown();
  for (const auto& session : live_) {
    session->live->Stop(v1::STOP_REASON_DAEMON_STOPPED, "the daemon was shut down");
  }
}

uint64_t Sessions::Tick(uint64_t now_ns) {
  if (now_ns >= next_expiry_check_ns_) {
    next_expiry_check_ns_ = now_ns + kExpiryCheckNs;
    DeleteExpired();
    for (const auto& [id, session] : by_id_) {
      if (!session->live) session->log->RetryFailedWrites();
    }
  }
  if (now_ns >= next_quota_check_ns_) {
    next_quota_check_ns_ = now_ns + kQuotaCheckNs;
    CheckQuotas(now_ns);
  }
  const bool has_orphans = trace_holders_.ReleaseOrphans(now_ns);
  leases_.Advance(now_ns);
  uint64_t due = TickFlightRecorder(now_ns);
  if (!by_id_.empty()) due = std::min(due, next_expiry_check_ns_);
  if (has_orphans) due = std::min(due, now_ns + kOrphanCheckNs);
  for (const auto& session : live_) {
    due = std::min(due, session->live->Tick(now_ns));
    if (session->live->finished()) Retire(*session);
  }
  std::erase_if(live_, [](const auto& session) { return !session->live; });
  return due;
}

Spending Sessions::SpendingOf(const Tenant& tenant) const {
  Spending spending = kNothingSpent;
  for (const auto& [id, session] : by_id_) {
    if (!session->owner.SharesLimitsWith(tenant)) continue;
    spending.disk_bytes += DiskOf(*session);
    spending.running_sessions += session->live != nullptr;
    ++spending.stored_sessions;
  }
  spending.memory_bytes = ledger_.MemoryOf(tenant);
  spending.lease_ns = ledger_.LeaseTimeOf(tenant, abi::BoottimeNs());
  return spending;
}

uint64_t Sessions::TickFlightRecorder(uint64_t now_ns) {
  return flight_recorder_.Tick(
      now_ns, [this](const ProcessIdentity& process, const v1::SessionConfig& config,
                     const std::string& why) {
        const Caller owner{.process = process};
        const absl::StatusOr<Session*> saved = Start(owner, config, /*request_id=*/"", why);
        const std::string id = saved.ok() ? (*saved)->state.session().id() : "";
        Audit(owner, {"automatic-snapshot", id, why, saved.status()});
        return saved.status();
      });
}

void Sessions::CheckQuotas(uint64_t now_ns) {
  for (const auto& [id, session] : by_id_) {
    if (!session->live && MemoryOf(*session) != 0) session->memory->Set(UnwrittenBytes(*session));
  }
  for (const auto& session : live_) Charge(*session, now_ns);
  std::map<std::string, Spending> by_account;
  for (const auto& session : live_) {
    const auto [entry, is_new] = by_account.try_emplace(session->owner.account());
    if (is_new) entry->second = SpendingOf(session->owner);
    EnforceQuota(*session, entry->second);
  }
}

void Sessions::Charge(Session& session, uint64_t now_ns) {
  session.memory->Set(session.live->MemoryBytes() + UnwrittenBytes(session));
  if (session.lease_charged_until_ns != 0) {
    ledger_.SpendLeaseTime(session.owner, now_ns - session.lease_charged_until_ns, now_ns);
  }
  session.lease_charged_until_ns = session.live->HasLease() ? now_ns : 0;
}

void Sessions::EnforceQuota(Session& session, const Spending& spending) {
  // Stopping the largest may be enough, and one that has ended gives its memory back by itself.
  auto is_larger = [&](const auto& entry) {
    return entry.second->owner.SharesLimitsWith(session.owner) &&
           MemoryOf(*entry.second) > MemoryOf(session);
  };
  const Appetite appetite{
      .disk = session.live->Spills(),
      .memory = session.memory->IsOverQuota() && std::ranges::none_of(by_id_, is_larger),
      .lease_time = session.lease_charged_until_ns != 0};
  if (const std::optional<std::string> overrun =
          FindOverrun(ledger_.QuotaOf(session.owner), spending, appetite)) {
    session.live->Stop(v1::STOP_REASON_QUOTA, *overrun);
  }
}

void Sessions::Retire(Session& session) {
  session.state = std::exchange(session.live, nullptr)->Describe();
  session.memory->Set(UnwrittenBytes(session));
  const v1::Session& ended = session.state.session();
  dropped_by_retired_ += ended.completeness().dropped();
  LogInfo(fmt::format("session {} ended, since {}: {} delivered, {} dropped", ended.id(),
                      ended.stop_message(), ended.completeness().delivered(),
                      ended.completeness().dropped()));
}

void Sessions::DeleteExpired() {
  const auto kept_since_ns = static_cast<int64_t>(abi::BoottimeNs() - options_.retention_ns);
  std::vector<std::shared_ptr<Session>> expired;
  for (const auto& [id, session] : by_id_) {
    // A snapshot's end is that of its records, which may lie long before its making.
    const v1::Session& times = session->state.session();
    const int64_t last_ns =
        std::max(OnThisBoot(*session, times.created()), OnThisBoot(*session, times.stopped()));
    if (!session->live && last_ns <= kept_since_ns) expired.push_back(session);
  }
  for (const auto& session : expired) Delete(*session);
}

}  // namespace rocprofd::daemon
