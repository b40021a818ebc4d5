// One session on all the hosts of a cluster, under one id. A host that fails is left out from then
// on, and the session that each step returns names it; a step fails only if no host is left. With
// one host, sessions, errors and captures are that daemon's own. A command owns it, and each step
// asks the hosts in parallel.
#pragma once

#include <absl/functional/function_ref.h>

#include <stop_token>
#include <string>

#include "client/connection/cluster.h"
#include "client/merge/fetch.h"
#include "client/merge/participants.h"

namespace rocprofd::merge {

class ClusterSession {
 public:
  ClusterSession(const client::Cluster& cluster, const std::string& id, Notify notify);

  const std::string& id() const { return id_; }
  const client::Cluster& cluster() const { return hosts_.cluster(); }
  bool is_single() const { return hosts_.is_single(); }

  // Connect() must come before the other steps.
  absl::Status Connect(uint64_t timeout_ns) { return hosts_.Connect(timeout_ns); }

  // Gives the session its id. Several hosts start at one moment, by our clock. Returns once they
  // record, unless the config puts that off.
  absl::StatusOr<v1::Session> Start(v1::StartSessionRequest request);
  // Calls one of Connection's methods, such as StopSession.
  absl::StatusOr<v1::Session> Ask(
      absl::FunctionRef<absl::StatusOr<v1::Session>(client::Connection&)> ask);
  // Stopping, waiting and fetching outlast a broken link and a daemon's restart.
  absl::Status Stop();
  absl::StatusOr<v1::Session> Await();
  // Unlike the other steps, this one may be called during Await().
  void RequestStop();

  absl::StatusOr<v1::Session> Fetch(v1::FetchRequest request, CaptureSink& sink);
  // Deletes the fetched session. The daemons' retention deletes it on hosts that cannot be reached.
  void Discard();

 private:
  v1::Session Describe();

  Participants hosts_;
  std::string id_;
  bool started_by_us_ = false;
  std::stop_source stop_;
};

}  // namespace rocprofd::merge
