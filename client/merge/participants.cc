#include "client/merge/participants.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "client/connection/download.h"

namespace rocprofd::merge {
namespace {

using client::Connection;
using client::Host;

// Stopping and flushing wait for agents and the disk.
constexpr uint64_t kWorkTimeoutNs = 10 * kSecond;

}  // namespace

Participants::Participants(const client::Cluster& cluster, Notify notify)
    : cluster_(cluster), notify_(std::move(notify)) {
  for (uint32_t index = 0; index < cluster.size(); ++index)
    parts_.push_back({.index = index, .host = cluster.host(index).name()});
}

absl::Status Participants::Connect(uint64_t timeout_ns) {
  timeout_ns_ = timeout_ns;
  return Step([&](Host& host, NodePart& part) {
    return host.Call(timeout_ns, [&](Connection& daemon) {
      part.node = daemon.node();
      return is_single() ? absl::OkStatus() : part.UpdateClock(daemon);
    });
  });
}

absl::Status Participants::Step(absl::FunctionRef<absl::Status(Host&, NodePart&)> step,
                                size_t at_once) {
  auto take_step = [&](size_t index) {
    const auto part = std::ranges::find(parts_, index, &NodePart::index);
    if (part != parts_.end() && part->status.ok()) part->status = step(cluster_.host(index), *part);
  };
  cluster_.ForEach(take_step, at_once);
  if (is_single()) return std::exchange(parts_[0].status, absl::OkStatus());
  if (std::ranges::any_of(parts_, &absl::Status::ok, &NodePart::status)) return absl::OkStatus();
  // A daemon's refusal says more than a dead node's silence.
  auto reported = std::ranges::find_if_not(parts_, absl::IsUnavailable, &NodePart::status);
  if (reported == parts_.end()) reported = parts_.begin();
  return WithContext(reported->status,
                     fmt::format("all {} hosts failed; {}", cluster_.size(), reported->host));
}

uint64_t Participants::WorkTimeoutNs() const {
  return is_single() ? client::kDefaultTimeout : timeout_ns_ + kWorkTimeoutNs;
}

absl::Status Participants::CallEach(absl::FunctionRef<absl::Status(Connection&, NodePart&)> call) {
  return Step([&](Host& host, NodePart& part) {
    return host.Call(WorkTimeoutNs(), [&](Connection& daemon) { return call(daemon, part); });
  });
}

absl::Status Participants::RetryEach(absl::FunctionRef<absl::Status(Connection&, NodePart&)> call) {
  return Step([&](Host& host, NodePart& part) {
    return client::Retry(
        host, WorkTimeoutNs(), [&](Connection& daemon) { return call(daemon, part); },
        [&](const absl::Status& cause) { TellOfBreak(cause); });
  });
}

void Participants::PrepareToMerge() {
  std::set<std::string> sessions_seen;
  std::erase_if(parts_, [&](const NodePart& part) {
    return part.status.ok() && part.session &&
           !sessions_seen.insert(part.node.boot_id() + part.session->created().SerializeAsString())
                .second;
  });
  Align(parts_);
}

void Participants::TellOfBreak(const absl::Status& cause) const {
  Tell(MessageOf(cause) + "; reconnecting");
}

}  // namespace rocprofd::merge
