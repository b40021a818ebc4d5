#include "client/cli/session_control.h"

#include <fmt/core.h>

#include "base/text.h"
#include "client/cli/capture_output.h"
#include "client/cli/interrupts.h"
#include "client/cli/output.h"
#include "client/cli/session_view.h"

namespace rocprofd::cli {
namespace {

using client::Connection;

int Conclude(const Globals& globals, const v1::Session& session) {
  if (globals.json) PrintJson(session);
  const v1::Completeness& completeness = session.completeness();
  Say(fmt::format("session {} has ended, since {}; it delivered {}", session.id(),
                  session.stop_message(), Counted(completeness.delivered(), "record")));
  return SayCompleteness(completeness, completeness.delivered());
}

Outcome FetchInto(const Globals& globals, Connection& daemon, const v1::FetchRequest& request,
                  CaptureOutput& output) {
  ASSIGN_OR_RETURN(const v1::Session session, output.Fetch(daemon, request));
  if (globals.json) PrintJson(session);
  return output.Conclude(session);
}

}  // namespace

Outcome StartSession(const Globals& globals, const StartOptions& options) {
  v1::StartSessionRequest request;
  ASSIGN_OR_RETURN(*request.mutable_config(), ToConfig(options.session));
  request.set_request_id(ValidUtf8(options.request_id));
  request.mutable_config()->set_stop_on_disconnect(options.wait);
  std::unique_ptr<Connection> daemon;  // Outlives the handler.
  Interrupts interrupts;
  std::unique_ptr<CaptureOutput> output;
  if (!options.output.empty()) {
    ASSIGN_OR_RETURN(output, CaptureOutput::Open(options.output));
  }
  ASSIGN_OR_RETURN(daemon, Connection::Open(globals.host));
  ASSIGN_OR_RETURN(const v1::Session started, daemon->StartSession(request));
  SaySamplingMethod(started);
  if (!globals.json) fmt::print("{}\n", started.id());
  if (!options.wait) {
    if (globals.json) PrintJson(started);
    return kExitDone;
  }

  std::fflush(stdout);
  if (!options.session.duration_ns && isatty(STDERR_FILENO)) Say("recording; Ctrl-C stops it");
  interrupts.Handle(
      [&daemon, id = started.id()](const siginfo_t&) { daemon->StopSession(id).IgnoreError(); });
  ASSIGN_OR_RETURN(const v1::Session ended, daemon->AwaitSession(started.id()));
  interrupts.Release();
  if (!output) return Conclude(globals, ended);
  v1::FetchRequest fetch;
  fetch.set_id(started.id());
  return FetchInto(globals, *daemon, fetch, *output);
}

Outcome ListSessions(const Globals& globals) {
  ASSIGN_OR_RETURN(const auto daemon, Connection::Open(globals.host));
  ASSIGN_OR_RETURN(const v1::ListSessionsResponse listed, daemon->ListSessions());
  globals.json ? PrintJson(listed) : PrintSessionTable(listed.sessions());
  return kExitDone;
}

Outcome StopSession(const Globals& globals, const SessionTarget& target) {
  ASSIGN_OR_RETURN(const auto daemon, Connection::Open(globals.host));
  ASSIGN_OR_RETURN(const v1::Session session, daemon->StopSession(target.id));
  return Conclude(globals, session);
}

Outcome ShowSession(const Globals& globals, const SessionTarget& target) {
  ASSIGN_OR_RETURN(const auto daemon, Connection::Open(globals.host));
  ASSIGN_OR_RETURN(const v1::Session session, daemon->GetSession(target.id));
  globals.json ? PrintJson(session) : PrintSession(session);
  return kExitDone;
}

Outcome FlushSession(const Globals& globals, const SessionTarget& target) {
  ASSIGN_OR_RETURN(const auto daemon, Connection::Open(globals.host));
  v1::FlushSessionRequest request;
  request.set_id(ValidUtf8(target.id));
  if (target.buffer) request.set_buffer(*target.buffer);
  ASSIGN_OR_RETURN(const v1::FlushSessionResponse flushed, daemon->FlushSession(request));
  if (globals.json) PrintJson(flushed);
  return kExitDone;
}

Outcome FetchSession(const Globals& globals, const SessionTarget& target) {
  ASSIGN_OR_RETURN(const auto daemon, Connection::Open(globals.host));
  v1::FetchRequest request;
  request.set_id(ValidUtf8(target.id));
  request.set_follow(target.follow);
  if (target.buffer) request.set_buffer(*target.buffer);
  ASSIGN_OR_RETURN(const auto output, CaptureOutput::Open(target.output));
  if (target.resume) RETURN_IF_ERROR(output->Resume(request));
  return FetchInto(globals, *daemon, request, *output);
}

Outcome DestroyBuffer(const Globals& globals, const SessionTarget& target) {
  ASSIGN_OR_RETURN(const auto daemon, Connection::Open(globals.host));
  ASSIGN_OR_RETURN(const v1::Session session,
                   daemon->DestroyBuffer(target.id, target.buffer.value_or(0)));
  if (!session.buffers(target.buffer.value_or(0)).destroyed()) {
    return absl::FailedPreconditionError(
        "the session has ended, and has flushed its buffers; `session delete` removes them");
  }
  if (globals.json) PrintJson(session);
  return kExitDone;
}

Outcome DeleteSession(const Globals& globals, const SessionTarget& target) {
  ASSIGN_OR_RETURN(const auto daemon, Connection::Open(globals.host));
  RETURN_IF_ERROR(daemon->DeleteSession(target.id));
  if (globals.json) PrintJson(v1::DeleteSessionResponse());
  return kExitDone;
}

}  // namespace rocprofd::cli
