// Printing what several hosts have answered. With one host, all is as if there were no others.
#pragma once

#include <google/protobuf/struct.pb.h>

#include <string>
#include <vector>

#include "client/cli/command.h"
#include "client/connection/cluster.h"

namespace rocprofd::cli {

// As ToJson() has it, for adding fields.
google::protobuf::Struct AsStruct(const google::protobuf::Message& message);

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

  // Names the hosts that have not answered, and returns the exit status.
  int Conclude() const;

 private:
  const client::Cluster& cluster_;
  std::vector<absl::Status> statuses_;
};

}  // namespace rocprofd::cli
