// The daemons that `hang` or `top` asks, and whom it asks them about. The command owns it, and asks
// on one thread at a time.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "client/activity/process_status.h"
#include "client/cli/command.h"
#include "client/cli/sessions/session_options.h"
#include "client/connection/cluster.h"

namespace rocprofd::cli {

class ActivitySource {
 public:
  // Only the fields of `who` that AddWhoFlags() fills in are read.
  static absl::StatusOr<ActivitySource> Open(const Globals& globals, const SessionOptions& who,
                                             const client::ClusterOptions& options);

  // Returns one answer for each host within `timeout_ns`. It sets the selector of `request`.
  std::vector<activity::NodeAnswer> Ask(v1::GetActivityRequest request, uint64_t timeout_ns) const;
  // Sends each host its own inspection, and skips a host whose inspection has no keys.
  std::vector<absl::StatusOr<v1::Activity>> Inspect(const std::vector<v1::Inspection>& inspections,
                                                    uint64_t timeout_ns) const;
  // Whether that host's daemon is reached by a socket of this machine.
  bool IsLocal(size_t host) const;

 private:
  ActivitySource(client::Cluster cluster, v1::Selector selector)
      : cluster_(std::move(cluster)), selector_(std::move(selector)) {}

  client::Cluster cluster_;
  v1::Selector selector_;
};

// Fails if there is nothing to show: the request is wrong, or the only daemon did not answer.
absl::Status CheckAnswers(const std::vector<activity::NodeAnswer>& answers);

}  // namespace rocprofd::cli
