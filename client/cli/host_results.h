// Prints what several hosts have answered. With one host, the output makes no mention of hosts.
#pragma once

#include <google/protobuf/message.h>

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "client/connection/cluster.h"

namespace rocprofd::cli {

void SayNodeIsMissing(const std::string& host, const std::string& reason);

// HostResults knows which hosts of a cluster have answered a request, and why the others have not.
// A command keeps it on its stack.
class HostResults {
 public:
  template <typename Answer>
  HostResults(const client::Cluster& cluster, const std::vector<absl::StatusOr<Answer>>& answers)
      : cluster_(cluster) {
    for (const absl::StatusOr<Answer>& answer : answers) statuses_.push_back(answer.status());
  }

  // Fails if no host has answered.
  absl::Status Check() const;

  // With several hosts the JSON gains "nodes", which has each one's "host" and "error".
  void PrintJson(const google::protobuf::Message& message) const;
  void PrintJson(nlohmann::ordered_json json) const;

  // Returns a host's name for a table or for JSON, or an empty one if it is the only host.
  std::string Label(size_t index) const;

  // Names the hosts that have not answered, and returns the exit status.
  int Conclude() const;

 private:
  const client::Cluster& cluster_;
  std::vector<absl::Status> statuses_;
};

}  // namespace rocprofd::cli
