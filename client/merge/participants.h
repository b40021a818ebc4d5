// The hosts that take part in one session, which go through its steps together. One that fails is
// left out from then on, and a step fails only if none is left. A single host's error is returned
// as it is, and that host may be tried again. A ClusterSession owns it, and a step runs for all
// hosts in parallel.
#pragma once

#include <absl/functional/function_ref.h>

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "client/connection/cluster.h"
#include "client/merge/node_part.h"

namespace rocprofd::merge {

// Hears of broken connections and late starts, from any thread.
using Notify = std::function<void(const std::string&)>;

class Participants {
 public:
  Participants(const client::Cluster& cluster, Notify notify);

  const client::Cluster& cluster() const { return cluster_; }
  bool is_single() const { return cluster_.size() == 1; }
  std::span<NodePart> parts() { return parts_; }

  // Connect() must come before the other steps. With several hosts, it also reads their clocks.
  absl::Status Connect(uint64_t timeout_ns);
  // Runs a step that looks after its own connections, and may take any time.
  absl::Status Step(absl::FunctionRef<absl::Status(client::Host&, NodePart&)> step,
                    size_t at_once = client::kAllAtOnce);
  // Runs a step of a few requests, with a timeout.
  absl::Status CallEach(absl::FunctionRef<absl::Status(client::Connection&, NodePart&)> call);
  // Runs requests that are worth repeating after a broken link or a daemon's restart.
  absl::Status RetryEach(absl::FunctionRef<absl::Status(client::Connection&, NodePart&)> call);

  // Calls Align(). A daemon that the list reaches by two names keeps only one part, so that its
  // session does not count twice.
  void PrepareToMerge();

  void Tell(const std::string& news) const { notify_(news); }
  void TellOfBreak(const absl::Status& cause) const;

 private:
  uint64_t WorkTimeoutNs() const;

  const client::Cluster& cluster_;
  const Notify notify_;
  uint64_t timeout_ns_ = 0;
  std::vector<NodePart> parts_;
};

}  // namespace rocprofd::merge
