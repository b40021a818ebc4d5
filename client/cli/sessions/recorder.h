// The steps of a recording that several commands share. Each works for one host or many.
#pragma once

#include "client/cli/command.h"
#include "client/cli/sessions/capture_output.h"
#include "client/cli/sessions/interrupts.h"
#include "client/merge/cluster_session.h"

namespace rocprofd::cli {

// A signal meanwhile ends the process, since ssh may be asking for a password.
absl::Status Connect(const Globals& globals, merge::ClusterSession& session,
                     Interrupts& interrupts);

// Says what was written and what is missing, and returns the exit status.
Outcome FetchInto(const Globals& globals, merge::ClusterSession& session,
                  const v1::FetchRequest& request, CaptureOutput& output);

}  // namespace rocprofd::cli
