#include "client/cli/host_results.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "client/cli/command.h"
#include "client/cli/json.h"
#include "client/cli/output.h"

namespace rocprofd::cli {

void SayNodeIsMissing(const std::string& host, const std::string& reason) {
  Say(fmt::format("node {} is missing: {}", host, reason));
}

absl::Status HostResults::Check() const {
  if (statuses_.size() == 1) return statuses_[0];
  if (std::ranges::any_of(statuses_, &absl::Status::ok)) return absl::OkStatus();
  Conclude();
  return absl::UnavailableError(fmt::format("all {} hosts failed", statuses_.size()));
}

void HostResults::PrintJson(const google::protobuf::Message& message) const {
  if (statuses_.size() == 1) return cli::PrintJson(message);
  PrintJson(JsonOf(message));
}

void HostResults::PrintJson(Json json) const {
  for (size_t i = 0; statuses_.size() > 1 && i < statuses_.size(); ++i) {
    json["nodes"].push_back({{"host", ValidUtf8(cluster_.host(i).name())},
                             {"error", ValidUtf8(MessageOf(statuses_[i]))}});
  }
  fmt::print("{}", Dump(json));
}

std::string HostResults::Label(size_t index) const {
  return cluster_.size() > 1 ? ValidUtf8(cluster_.host(index).name()) : "";
}

int HostResults::Conclude() const {
  int status = kExitDone;
  for (size_t i = 0; i < statuses_.size(); ++i) {
    if (statuses_[i].ok()) continue;
    SayNodeIsMissing(cluster_.host(i).name(), MessageOf(statuses_[i]));
    status = kExitIncomplete;
  }
  return status;
}

}  // namespace rocprofd::cli
