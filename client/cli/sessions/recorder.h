// The steps of a recording that several commands share. Each works for one host or many.
#pragma once

#include "client/cli/command.h"
#include "client/cli/interrupts.h"
#include "client/cli/sessions/capture_output.h"
#include "client/merge/cluster_session.h"

namespace rocprofd::cli {

// A signal meanwhile ends the process, since ssh may be asking for a password.
absl::Status Connect(const Globals& globals, merge::ClusterSession& session,
                     Interrupts& interrupts);

// Says what was written and what is missing, and returns the exit status. An error says how the
// session can still be fetched.
Outcome FetchInto(const Globals& globals, merge::ClusterSession& session,
                  const v1::FetchRequest& request, CaptureOutput& output);

// Lets a signal end the process during such a fetch, having kept what arrived. If the fetch is a
// recording's last step, only a key does so: a scheduler's signal is what the capture is for.
enum class EndedBy { kAnySignal, kKeyboard };
void AllowEnding(EndedBy which, Interrupts& interrupts, const Globals& globals,
                 const merge::ClusterSession& session, const v1::FetchRequest& request,
                 CaptureOutput& output);

// Adds to the error of any step the command that fetches the session.
absl::Status WithWayToFetch(const absl::Status& status, const Globals& globals,
                            const merge::ClusterSession& session, const v1::FetchRequest& request,
                            const CaptureOutput& output);

}  // namespace rocprofd::cli
