#include "client/cli/sessions/recorder.h"

#include <fmt/core.h>

#include <csignal>

#include "client/cli/hints.h"
#include "client/cli/output.h"

namespace rocprofd::cli {
namespace {

// Returns the command without its -o.
std::string FetchCommand(const std::string& host, const std::string& id) {
  return ClientCommand(host) + " session fetch " + ForShell(id);
}

std::string WayToFetch(const Globals& globals, const merge::ClusterSession& session,
                       const v1::FetchRequest& request, const CaptureOutput& output) {
  std::string command = FetchCommand(globals.host, session.id());
  if (const std::string& job = session.cluster().job_name(); !job.empty())
    command += " --job " + ForShell(job);
  if (request.has_buffer()) command += fmt::format(" --buffer {}", request.buffer());
  const bool resumes = output.is_resumable() && session.is_single();
  return fmt::format(
      "the session is kept, and `{}{} -o {}` gets {}", command, resumes ? " --resume" : "",
      output.is_stream() ? "FILE" : ForShell(output.name()), resumes ? "the rest" : "it");
}

void SayWaysToMissingParts(const merge::ClusterSession& session, const v1::Session& fetched) {
  for (const v1::NodeAccount& node : fetched.nodes()) {
    if (node.error().empty() || node.session_id().empty()) continue;
    for (size_t i = 0; i < session.cluster().size(); ++i) {
      const client::Host& host = session.cluster().host(i);
      if (host.name() != node.host()) continue;
      Say(fmt::format("when {} is back, `{} -o FILE` gets its part", node.host(),
                      FetchCommand(host.target(), session.id())));
    }
  }
}

}  // namespace

absl::Status Connect(const Globals& globals, merge::ClusterSession& session,
                     Interrupts& interrupts) {
  interrupts.Handle([&](const siginfo_t& signal) { interrupts.DieOf(signal); });
  absl::Status connected = session.Connect(globals.connect_timeout_ns);
  interrupts.Hold();
  return connected;
}

Outcome FetchInto(const Globals& globals, merge::ClusterSession& session,
                  const v1::FetchRequest& request, CaptureOutput& output) {
  const absl::StatusOr<v1::Session> fetched = output.Fetch(session, request);
  if (!fetched.ok()) return WithWayToFetch(fetched.status(), globals, session, request, output);
  if (globals.json) PrintJson(*fetched);
  const int status = output.Conclude(*fetched);
  SayWaysToMissingParts(session, *fetched);
  return status;
}

void AllowEnding(EndedBy which, Interrupts& interrupts, const Globals& globals,
                 const merge::ClusterSession& session, const v1::FetchRequest& request,
                 CaptureOutput& output) {
  interrupts.Handle([&, which, request](const siginfo_t& signal) {
    const bool is_key = signal.si_signo == SIGINT || signal.si_signo == SIGQUIT;
    if (which == EndedBy::kKeyboard && !is_key) return;
    output.Abandon();
    Say(WayToFetch(globals, session, request, output));
    interrupts.DieOf(signal);
  });
}

absl::Status WithWayToFetch(const absl::Status& status, const Globals& globals,
                            const merge::ClusterSession& session, const v1::FetchRequest& request,
                            const CaptureOutput& output) {
  // A request that the daemon has refused would only be refused again.
  if (status.ok() || !(output.has_failed() || absl::IsUnavailable(status))) return status;
  return {status.code(), MessageOf(status) + "; " + WayToFetch(globals, session, request, output)};
}

}  // namespace rocprofd::cli
