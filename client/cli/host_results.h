// Printing what several hosts have answered. With one host, all is as if there were no others.
#pragma once

#include <google/protobuf/message.h>

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

#include "client/cli/command.h"
#include "client/connection/cluster.h"

namespace rocprofd::cli {

// Which hosts of a cluster have answered a request, and why the others have not.
class HostResults {
 public:
  template <typename Answer>
  HostResults(const client::Cluster& cluster, const std::vector<absl::StatusOr<Answer>>& answers)
      : cluster_(cluster) {
    for (const absl::StatusOr<Answer>& answer : answers) statuses_.push_back(answer.status());
  }

  // Fails if no host has answered.
  absl::Status Check() const;

  // With several hosts it gains "nodes", which has each one's "host" and "error".
  void PrintJson(const google::protobuf::Message& message) const;
  void PrintJson(nlohmann::ordered_json json) const;

  // A host's name in a table or in JSON. Empty if it is the only one.
  std::string Label(size_t index) const;

  // Names the hosts that have not answered, and returns the exit status.
  int Conclude() const;

 private:
  const client::Cluster& cluster_;
  std::vector<absl::Status> statuses_;
};

}  // namespace rocprofd::cli
