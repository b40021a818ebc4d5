#include "client/merge/cluster_session.h"

#include <fmt/core.h>
#include <unistd.h>
#include <xxhash.h>

#include <optional>
#include <utility>

#include "base/random_id.h"
#include "base/text.h"
#include "capture/block.h"
#include "client/connection/download.h"
#include "client/merge/joint_start.h"
#include "client/merge/merged_session.h"

namespace rocprofd::merge {
namespace {

using client::Connection;
using client::Host;

// A daemon uses a request id of 16 hexadecimal digits as the session's id. The uid seeds the hash,
// so that two users who choose the same request id get different sessions.
std::string SharedId(const std::string& request_id) {
  if (!request_id.empty())
    return fmt::format("{:016x}",
                       XXH3_64bits_withSeed(request_id.data(), request_id.size(), getuid()));
  return RandomId();
}

void AddProblem(v1::Session& session, const char* problem) {
  session.mutable_completeness()->set_complete(false);
  session.mutable_completeness()->add_problems(problem);
}

// A daemon calls a session complete if its client has gone, since it assumes that the client wanted
// no more. We are that client, and know that the link broke.
void NoteBrokenLink(v1::Session& session) {
  if (session.stop_reason() != v1::STOP_REASON_CLIENT_GONE || !session.completeness().complete())
    return;
  AddProblem(
      session,
      "The session ended early, when the connection broke; one with a --duration outlasts that.");
}

}  // namespace

ClusterSession::ClusterSession(const client::Cluster& cluster, const std::string& id, Notify notify)
    : hosts_(cluster, std::move(notify)), id_(ValidUtf8(id)) {}

absl::StatusOr<v1::Session> ClusterSession::Start(v1::StartSessionRequest request) {
  started_by_us_ = true;
  v1::SessionConfig& config = *request.mutable_config();
  config.mutable_selector()->set_job(hosts_.cluster().job());
  if (is_single()) {
    ASSIGN_OR_RETURN(v1::Session session,
                     Ask([&](Connection& daemon) { return StartOn(daemon, request); }));
    id_ = session.id();
    return session;
  }
  const bool may_repeat = !request.request_id().empty();
  id_ = SharedId(request.request_id());
  request.set_request_id(id_);
  if (config.has_snapshot())
    return Ask([&](Connection& daemon) { return StartOn(daemon, request); });
  RETURN_IF_ERROR(StartTogether(hosts_, request, may_repeat));
  return Describe();
}

absl::StatusOr<v1::Session> ClusterSession::Ask(
    absl::FunctionRef<absl::StatusOr<v1::Session>(Connection&)> ask) {
  RETURN_IF_ERROR(hosts_.CallEach([&](Connection& daemon, NodePart& part) -> absl::Status {
    ASSIGN_OR_RETURN(part.session, ask(daemon));
    return absl::OkStatus();
  }));
  return Describe();
}

absl::Status ClusterSession::Stop() {
  return hosts_.RetryEach(
      [&](Connection& daemon, NodePart&) { return daemon.StopSession(id_).status(); });
}

absl::StatusOr<v1::Session> ClusterSession::Await() {
  RETURN_IF_ERROR(hosts_.Step([&](Host& host, NodePart& part) -> absl::Status {
    ASSIGN_OR_RETURN(part.session,
                     client::AwaitEnd(host, id_, stop_.get_token(), [&](const absl::Status& cause) {
                       hosts_.TellOfBreak(cause);
                     }));
    return absl::OkStatus();
  }));
  return Describe();
}

void ClusterSession::RequestStop() {
  stop_.request_stop();
  hosts_.cluster().ForEach([&](size_t index) {
    if (std::optional<Connection> daemon = hosts_.cluster().host(index).connection())
      daemon->StopSession(id_).IgnoreError();
  });
}

absl::StatusOr<v1::Session> ClusterSession::Fetch(v1::FetchRequest request, CaptureSink& sink) {
  request.set_id(id_);
  RETURN_IF_ERROR(is_single() ? FetchUnchanged(hosts_, request, sink)
                              : FetchAndMerge(hosts_, request, sink));
  // The last block is ours to write, since we may know of more that is missing than a daemon does.
  v1::Session session = Describe();
  if (started_by_us_ && !session.has_stopped()) {
    AddProblem(session,
               "It was saved when its command was told to end, and lacks what came after; give "
               "the command more time before it is killed.");
  }
  RETURN_IF_ERROR(sink.Write(capture::MakeMessageBlock(capture::kEndBlock, 0, session)));
  return session;
}

void ClusterSession::Discard() {
  auto discard = [&](Connection& daemon, NodePart&) { return daemon.DeleteSession(id_); };
  hosts_.CallEach(discard).IgnoreError();
}

v1::Session ClusterSession::Describe() {
  for (NodePart& part : hosts_.parts()) {
    if (started_by_us_ && part.session) NoteBrokenLink(*part.session);
  }
  if (is_single()) return hosts_.parts()[0].session.value_or(v1::Session());
  hosts_.PrepareToMerge();
  return MergeSessions(hosts_.parts());
}

}  // namespace rocprofd::merge
