#include "client/cli/sessions/session_control.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.h"
#include "client/cli/host_results.h"
#include "client/cli/local/private_daemon.h"
#include "client/cli/output.h"
#include "client/cli/sessions/recorder.h"
#include "client/cli/sessions/session_view.h"
#include "client/merge/merged_session.h"

namespace rocprofd::cli {
namespace {

using client::Cluster;
using client::Connection;
using merge::ClusterSession;

// The daemons that hold the sessions that a command is about.
struct Daemons {
  // If --host names a private daemon that has ended, it runs again for as long as this lives.
  std::unique_ptr<PrivateDaemon> resumed;
  Cluster cluster;
};

absl::StatusOr<Daemons> FindDaemons(const Globals& globals, const std::string& job) {
  Daemons daemons;
  ASSIGN_OR_RETURN(daemons.resumed, PrivateDaemon::Resume(globals.host));
  ASSIGN_OR_RETURN(daemons.cluster, Cluster::Resolve(globals.host, job));
  return daemons;
}

int Conclude(const Globals& globals, const v1::Session& session) {
  if (globals.json) PrintJson(session);
  const v1::Completeness& completeness = session.completeness();
  Say(fmt::format("session {} has ended, since {}; it delivered {}", session.id(),
                  session.stop_message(), Counted(completeness.delivered(), "record")));
  return SayCompleteness(completeness, completeness.delivered());
}

int SayMissingNodes(const v1::Session& session) {
  int status = kExitDone;
  for (const v1::NodeAccount& node : session.nodes()) {
    if (node.error().empty()) continue;
    SayNodeIsMissing(node.host(), node.error());
    status = kExitIncomplete;
  }
  return status;
}

Outcome WithSession(const Globals& globals, const SessionTarget& target,
                    absl::FunctionRef<Outcome(ClusterSession&)> act) {
  ASSIGN_OR_RETURN(const Daemons daemons, FindDaemons(globals, target.job));
  ClusterSession session(daemons.cluster, target.id, Say);
  RETURN_IF_ERROR(session.Connect(globals.connect_timeout_ns));
  return act(session);
}

// Sends all hosts a request whose answer is not a session. The JSON is the first host's answer.
template <typename Function>
Outcome TellAll(const Globals& globals, const SessionTarget& target, Function tell) {
  ASSIGN_OR_RETURN(const Daemons daemons, FindDaemons(globals, target.job));
  const auto answers = daemons.cluster.Call(globals.connect_timeout_ns, tell);
  const HostResults results(daemons.cluster, answers);
  RETURN_IF_ERROR(results.Check());
  if (globals.json)
    results.PrintJson(**std::ranges::find_if(answers, [](auto& answer) { return answer.ok(); }));
  return results.Conclude();
}

// A session that several hosts have is listed once.
v1::ListSessionsResponse MergeLists(
    const Cluster& cluster, const std::vector<absl::StatusOr<v1::ListSessionsResponse>>& lists) {
  std::map<std::string, std::vector<merge::NodePart>> parts_by_id;
  for (uint32_t i = 0; i < lists.size(); ++i) {
    if (!lists[i].ok()) continue;
    const std::string& host = cluster.host(i).name();
    for (const v1::Session& session : lists[i]->sessions()) {
      parts_by_id[session.id()].push_back({.index = i,
                                           .host = host,
                                           .session = session,
                                           .hostname = ValidUtf8(host),
                                           .title = ValidUtf8(host)});
    }
  }
  v1::ListSessionsResponse all;
  for (const auto& [id, parts] : parts_by_id) *all.add_sessions() = merge::MergeSessions(parts);
  std::sort(all.mutable_sessions()->begin(), all.mutable_sessions()->end(),
            [](const v1::Session& a, const v1::Session& b) {
              return a.created().unix_ns() < b.created().unix_ns();
            });
  return all;
}

// `output` is null if the records are to stay with the daemon.
Outcome Start(const Globals& globals, const StartOptions& options, const v1::SessionConfig& config,
              CaptureOutput* output) {
  v1::StartSessionRequest request;
  *request.mutable_config() = config;
  request.set_request_id(ValidUtf8(options.request_id));
  request.mutable_config()->set_stop_on_disconnect(options.wait);
  ASSIGN_OR_RETURN(const Cluster cluster, Cluster::Resolve(globals.host, options.session.job,
                                                           {.only_nodes_in_use = true}));
  if (cluster.slurm_job().has_pending_parts)
    Say(fmt::format("the tasks of job {} that have yet to start will not be recorded",
                    cluster.job_name()));
  ClusterSession session(cluster, "", Say);  // Outlives the handler.
  Interrupts interrupts;
  RETURN_IF_ERROR(Connect(globals, session, interrupts));
  ASSIGN_OR_RETURN(const v1::Session started, session.Start(request));
  SaySamplingMethod(started);
  const int status = SayMissingNodes(started);
  if (!globals.json) fmt::print("{}\n", started.id());
  if (!options.wait) {
    if (globals.json) PrintJson(started);
    return status;
  }

  std::fflush(stdout);
  if (!options.session.duration_ns && isatty(STDERR_FILENO)) Say("recording; Ctrl-C stops it");
  interrupts.Handle([&](const siginfo_t&) { session.RequestStop(); });
  const absl::StatusOr<v1::Session> ended = session.Await();
  if (output == nullptr) return ended.ok() ? Outcome(Conclude(globals, *ended)) : ended.status();
  RETURN_IF_ERROR(WithWayToFetch(ended.status(), globals, session, {}, *output));
  AllowEnding(EndedBy::kKeyboard, interrupts, globals, session, {}, *output);
  return FetchInto(globals, session, {}, *output);
}

}  // namespace

Outcome StartSession(const Globals& globals, const StartOptions& options) {
  ASSIGN_OR_RETURN(const v1::SessionConfig config, ToConfig(options.session));
  if (!options.output.any()) return Start(globals, options, config, nullptr);
  ASSIGN_OR_RETURN(const auto destination, Destination::Open(options.output));
  return destination->Finish(Start(globals, options, config, &destination->capture()));
}

Outcome ListSessions(const Globals& globals, const std::string& job) {
  ASSIGN_OR_RETURN(const Daemons daemons, FindDaemons(globals, job));
  const Cluster& cluster = daemons.cluster;
  const auto lists = cluster.Call(globals.connect_timeout_ns,
                                  [](Connection& daemon) { return daemon.ListSessions(); });
  const HostResults results(cluster, lists);
  RETURN_IF_ERROR(results.Check());
  const v1::ListSessionsResponse listed =
      cluster.size() == 1 ? *lists[0] : MergeLists(cluster, lists);
  globals.json ? results.PrintJson(listed) : PrintSessionTable(listed.sessions());
  return results.Conclude();
}

Outcome StopSession(const Globals& globals, const SessionTarget& target) {
  return WithSession(globals, target, [&](ClusterSession& session) -> Outcome {
    ASSIGN_OR_RETURN(const v1::Session stopped, session.Ask([&](Connection& daemon) {
      return daemon.StopSession(target.id);
    }));
    return Conclude(globals, stopped);
  });
}

Outcome ShowSession(const Globals& globals, const SessionTarget& target) {
  return WithSession(globals, target, [&](ClusterSession& session) -> Outcome {
    ASSIGN_OR_RETURN(const v1::Session shown,
                     session.Ask([&](Connection& daemon) { return daemon.GetSession(target.id); }));
    globals.json ? PrintJson(shown) : PrintSession(shown);
    return SayMissingNodes(shown);
  });
}

Outcome FlushSession(const Globals& globals, const SessionTarget& target) {
  v1::FlushSessionRequest request;
  request.set_id(ValidUtf8(target.id));
  if (target.buffer) request.set_buffer(*target.buffer);
  return TellAll(globals, target, [&](Connection& daemon) { return daemon.FlushSession(request); });
}

Outcome FetchSession(const Globals& globals, const SessionTarget& target) {
  ASSIGN_OR_RETURN(const auto output, CaptureOutput::Open(target.output));
  ASSIGN_OR_RETURN(const Daemons daemons, FindDaemons(globals, target.job));
  ClusterSession session(daemons.cluster, target.id, Say);  // Outlives the handler.
  if (target.resume && !session.is_single())
    return absl::InvalidArgumentError("--resume takes one host; several must be fetched anew");
  Interrupts interrupts;
  RETURN_IF_ERROR(Connect(globals, session, interrupts));
  v1::FetchRequest request;
  request.set_id(session.id());
  request.set_follow(target.follow);
  if (target.buffer) request.set_buffer(*target.buffer);
  if (target.resume) {
    auto get = [&](Connection& daemon) { return daemon.GetSession(session.id()); };
    ASSIGN_OR_RETURN(const v1::Session described, session.Ask(get));
    RETURN_IF_ERROR(output->Resume(described, request));
  }
  AllowEnding(EndedBy::kAnySignal, interrupts, globals, session, request, *output);
  return FetchInto(globals, session, request, *output);
}

Outcome DestroyBuffer(const Globals& globals, const SessionTarget& target) {
  return WithSession(globals, target, [&](ClusterSession& session) -> Outcome {
    const uint32_t buffer = target.buffer.value_or(0);
    ASSIGN_OR_RETURN(const v1::Session after, session.Ask([&](Connection& daemon) {
      return daemon.DestroyBuffer(target.id, buffer);
    }));
    if (std::cmp_greater_equal(buffer, after.buffers_size()) ||
        !after.buffers(buffer).destroyed()) {
      return absl::FailedPreconditionError(
          "the session has ended, and has flushed its buffers; `session delete` removes them");
    }
    if (globals.json) PrintJson(after);
    return SayMissingNodes(after);
  });
}

Outcome DeleteSession(const Globals& globals, const SessionTarget& target) {
  return TellAll(globals, target,
                 [&](Connection& daemon) -> absl::StatusOr<v1::DeleteSessionResponse> {
                   RETURN_IF_ERROR(daemon.DeleteSession(target.id));
                   return v1::DeleteSessionResponse();
                 });
}

}  // namespace rocprofd::cli
