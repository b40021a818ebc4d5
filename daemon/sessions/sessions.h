#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "daemon/options.h"
#include "daemon/sessions/live_session.h"
#include "daemon/sessions/spending.h"
#include "daemon/tenants/caller.h"

namespace rocprofd::daemon {

// A session, live or finished.
struct Session {
  Tenant owner;
  uint64_t connection = 0;  // The one that started it, if it stops with that.
  std::shared_ptr<BlockLog> log;
  std::unique_ptr<LiveSession> live;
  v1::StoredSession state;  // Current only once `live` is null.
  std::unique_ptr<MemoryCharge> memory;
  uint64_t lease_charged_until_ns = 0;  // 0 while it has no lease that counts.

  v1::Session Describe() const { return live ? live->Describe().session() : state.session(); }
};

// All the node's sessions: who may see them, what they may spend, and how long they are kept.
class Sessions {
 public:
  struct Totals {
    uint64_t live = 0;
    uint64_t finished = 0;
    uint64_t bytes = 0;
    double dropped = 0;  // By all that have run under this daemon.
  };

  Sessions(const Options& options, Producers& producers, Worker& disk);

  // Takes over what earlier daemons stored.
  absl::Status Recover();

  // `why_snapshot` is for one that the daemon takes by itself.
  absl::StatusOr<Session*> Start(const Caller& caller, v1::SessionConfig config_untrusted,
                                 const std::string& request_id,
                                 const std::string& why_snapshot = "");
  // Another tenant's session is NOT_FOUND.
  absl::StatusOr<Session*> Find(const Tenant& caller, const std::string& id);
  std::vector<v1::Session> List(const Tenant& caller) const;
  // A live one is stopped first. Either way it is gone from sight at once.
  void Delete(const Session& session);

  Spending SpendingOf(const Tenant& tenant) const;
  Totals Sum() const;
  const GpuLeases& leases() const { return leases_; }
  SamplingSources& sampling_sources() { return sampling_sources_; }

  void OnDisconnect(uint64_t connection);
  // Stops every session, and refuses new ones.
  void ShutDown();
  bool AnyLive() const { return !live_.empty(); }

  // Returns when it is due again.
  uint64_t Tick(uint64_t now_ns);

 private:
  uint64_t TickFlightRecorder(uint64_t now_ns);
  void CheckQuotas(uint64_t now_ns);
  void Charge(Session& session, uint64_t now_ns);
  void EnforceQuota(Session& session, const Spending& spending);
  void Retire(Session& session);
  void DeleteExpired();

  const Options& options_;
  const std::string directory_;
  Producers& producers_;
  Ledger& ledger_ = producers_.ledger();
  Worker& disk_;
  GpuLeases leases_;
  TraceHolders trace_holders_{options_.state_dir, leases_, producers_};
  SamplingSources sampling_sources_{options_};
  FlightRecorder flight_recorder_{options_.flight_recorder, producers_};
  std::map<std::string, std::shared_ptr<Session>> by_id_;
  std::vector<std::shared_ptr<Session>> live_;  // With those deleted, until they have finished.
  uint64_t next_quota_check_ns_ = 0;
  uint64_t next_expiry_check_ns_ = 0;
  double dropped_by_retired_ = 0;
  bool shutting_down_ = false;
};

}  // namespace rocprofd::daemon
