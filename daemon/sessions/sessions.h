// The registry of the node's sessions: who may see them, what they may spend, and how long they are
// kept. main() owns it, on the event loop's thread.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "daemon/sessions/session.h"

namespace rocprofd::daemon {

// What one tenant has of all that a quota limits.
struct Spending {
  // Whether one more session fits.
  absl::Status CheckRoom(const v1::SessionConfig& config, bool needs_lease) const;

  Quota quota;
  uint64_t running_sessions = 0;
  uint64_t stored_sessions = 0;
  Allowance memory;
  Allowance disk;
  uint64_t lease_ns = 0;
};

class Sessions {
 public:
  // A session, live or finished.
  struct Entry {
    Entry(Ledger& ledger, const Tenant& tenant, std::shared_ptr<BlockLog> log);
    v1::Session Describe() const { return live ? live->Describe().session() : state.session(); }

    const Tenant owner;
    uint64_t connection = 0;  // The session stops when this connection ends. 0 is none.
    SessionResources resources;
    std::unique_ptr<Session> live;
    v1::StoredSession state;  // It is current only once `live` is null.
  };

  struct Totals {
    uint64_t live = 0;
    uint64_t finished = 0;
    uint64_t bytes = 0;
    double dropped = 0;  // It counts all the sessions that have run under this daemon.
  };

  Sessions(Services& services, Processes& processes);

  // Any thread may ask.
  const std::string& directory() const { return directory_; }
  // Takes over what earlier daemons stored.
  absl::Status Recover();

  // The session that an earlier request with that id started, or null if there is room for a new
  // one.
  absl::StatusOr<Entry*> CheckStart(const Tenant& owner, const v1::SessionConfig& config,
                                    const std::string& request_id, bool needs_lease);
  bool Has(const std::string& id) const { return by_id_.contains(id); }
  // `directory` exists. It is not used if this returns an earlier session.
  absl::StatusOr<Entry*> Start(SessionPlan plan, const std::string& directory, uint64_t connection);

  // Another tenant's session is NOT_FOUND.
  absl::StatusOr<Entry*> Find(const Tenant& caller, const std::string& id);
  std::vector<v1::Session> List(const Tenant& caller) const;
  // A live session is stopped first. Either way it is gone from sight at once.
  void Delete(const Entry& session);

  Spending SpendingOf(const Tenant& tenant) const;
  Totals Sum() const;

  void OnDisconnect(uint64_t connection);
  // Stops every session, and refuses new ones.
  void ShutDown();
  bool AnyLive() const { return !live_.empty(); }

  // Returns when it is due again.
  uint64_t Tick(uint64_t now_ns);

 private:
  void EnforceMemoryLimits();
  void Retire(Entry& session);
  void LookAfterFinished(uint64_t now_ns);
  int64_t OnThisBoot(const Entry& session, const v1::ClockPair& time) const;

  Services& services_;
  Processes& processes_;
  const std::string directory_;
  const v1::ClockPair began_;
  std::map<std::string, std::shared_ptr<Entry>> by_id_;
  std::vector<std::shared_ptr<Entry>> live_;  // Deleted sessions stay here until they finish.
  uint64_t next_charge_ns_ = 0;
  uint64_t next_expiry_ns_ = 0;
  double dropped_by_retired_ = 0;
  bool is_shutting_down_ = false;
};

}  // namespace rocprofd::daemon
