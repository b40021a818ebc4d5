#include "client/cli/sessions/recorder.h"

#include <csignal>

#include "client/cli/output.h"

namespace rocprofd::cli {

absl::Status Connect(const Globals& globals, merge::ClusterSession& session,
                     Interrupts& interrupts) {
  interrupts.Handle([&](const siginfo_t& signal) {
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
