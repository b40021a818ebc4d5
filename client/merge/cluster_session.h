#pragma once

#include <absl/functional/function_ref.h>

#include <functional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "client/connection/cluster.h"
#include "client/merge/node_part.h"

namespace rocprofd::merge {

// Where a fetch puts a capture. Calls come one at a time.
class CaptureSink {
 public:
  virtual ~CaptureSink() = default;

  // Whole blocks, after the file's header.
  virtual absl::Status Write(std::string_view bytes) = 0;
  // `total` is 0 if it is not known.
  virtual void Progress(uint64_t done, uint64_t total) = 0;
};

// One session on all the hosts of a cluster, under one id. A host that fails is left out from then
// on, and the session that each step returns names it; a step fails only if no host is left. With
// one host, sessions, errors and captures are that daemon's own.
class ClusterSession {
 public:
  using Notify = std::function<void(const std::string&)>;

  // `notify` hears of broken connections and late starts.
  ClusterSession(const client::Cluster& cluster, const std::string& id, Notify notify);

  const std::string& id() const { return id_; }
  bool is_single() const { return cluster_.size() == 1; }

  // The first step.
  absl::Status Connect(uint64_t patience_ns);

  // Gives the session its id. Several hosts start at one moment, by our clock. Returns once they
  // record, unless the config puts that off.
  absl::StatusOr<v1::Session> Start(v1::StartSessionRequest request);
  // Calls one of Connection's methods, such as StopSession.
  absl::StatusOr<v1::Session> Ask(
      absl::FunctionRef<absl::StatusOr<v1::Session>(client::Connection&)> ask);
  absl::StatusOr<v1::Session> Await();
  // Unlike the others, it may be called during Await().
  void RequestStop();

  absl::StatusOr<v1::Session> Fetch(v1::FetchRequest request, CaptureSink& sink);
  // After a fetch. The daemons' retention deletes what this cannot.
  void Discard();

 private:
  // Runs `step` for all the hosts that are left, at once.
  absl::Status Step(absl::FunctionRef<absl::Status(client::Host&, NodePart&)> step);
  absl::Status CallEach(absl::FunctionRef<absl::Status(client::Connection&, NodePart&)> call);
  void NotifyOfBreak(const absl::Status& cause) const;
  v1::Session Describe();

  absl::Status StartTogether(const v1::StartSessionRequest& request, bool may_repeat);
  void ForgetRepeatedDaemons();
  absl::Status FetchAndMerge(const v1::FetchRequest& request, CaptureSink& sink);

  const client::Cluster& cluster_;
  std::string id_;
  const Notify notify_;
  // We started it.
  bool is_ours_ = false;
  uint64_t patience_ns_ = 0;
  std::vector<NodePart> parts_;
  std::stop_source stop_;
};

}  // namespace rocprofd::merge
