#include "client/cli/sessions/recorder.h"

#include <csignal>

#include "client/cli/output.h"

namespace rocprofd::cli {

Outcome RecordInto(const Globals& globals, const v1::SessionConfig& config,
                   const std::string& path) {
  ASSIGN_OR_RETURN(const auto cluster,
                   client::Cluster::Resolve(globals.host, config.selector().job()));
  merge::ClusterSession session(cluster, "", Say);
  Interrupts interrupts;
  ASSIGN_OR_RETURN(const auto output, CaptureOutput::Open(path));
  RETURN_IF_ERROR(Connect(globals, session, interrupts, output.get()));
  v1::StartSessionRequest request;
  *request.mutable_config() = config;
  RETURN_IF_ERROR(session.Start(request).status());
  interrupts.Handle([&](const siginfo_t&) { session.RequestStop(); });
  RETURN_IF_ERROR(session.Await().status());
  interrupts.Release();
  ASSIGN_OR_RETURN(const int status, FetchInto(globals, session, {}, *output));
  session.Discard();
  return status;
}

absl::Status Connect(const Globals& globals, merge::ClusterSession& session, Interrupts& interrupts,
                     const CaptureOutput* output) {
  interrupts.Handle([&](const siginfo_t& signal) {
    if (output != nullptr) output->RemoveIfUnused();
    pthread_sigmask(SIG_SETMASK, &interrupts.original_mask(), nullptr);
    raise(signal.si_signo);
  });
  absl::Status connected = session.Connect(globals.connect_timeout_ns);
  interrupts.Hold();
  return connected;
}

Outcome FetchInto(const Globals& globals, merge::ClusterSession& session,
                  const v1::FetchRequest& request, CaptureOutput& output) {
  ASSIGN_OR_RETURN(const v1::Session fetched, output.Fetch(session, request));
  if (globals.json) PrintJson(fetched);
  return output.Conclude(fetched);
}

}  // namespace rocprofd::cli
