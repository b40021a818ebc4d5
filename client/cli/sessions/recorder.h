// The steps of a recording that several commands share. Each works for one host or many.
#pragma once

#include "client/cli/command.h"
#include "client/cli/interrupts.h"
#include "client/cli/sessions/capture_output.h"
#include "client/merge/cluster_session.h"

namespace rocprofd::cli {

// Connects to the hosts. A signal meanwhile ends the process, since ssh may be asking for a
// password.
absl::Status Connect(const Globals& globals, merge::ClusterSession& session,
                     Interrupts& interrupts);

// Says what was written and what is missing, and returns the exit status. An error says how the
// session can still be fetched.
Outcome FetchInto(const Globals& globals, merge::ClusterSession& session,
                  const v1::FetchRequest& request, CaptureOutput& output);

// Lets a signal end the process during FetchInto(), after keeping what has arrived. If the fetch is
// a recording's last step, only the keyboard may end it: a scheduler signals a job as it ends it,
// and that is when the capture is wanted most.
enum class EndedBy { kAnySignal, kKeyboard };
void AllowEnding(EndedBy which, Interrupts& interrupts, const Globals& globals,
                 const merge::ClusterSession& session, const v1::FetchRequest& request,
                 CaptureOutput& output);

// Adds to the error of any step the command that fetches the session.
absl::Status WithWayToFetch(const absl::Status& status, const Globals& globals,
                            const merge::ClusterSession& session, const v1::FetchRequest& request,
                            const CaptureOutput& output);

}  // namespace rocprofd::cli
