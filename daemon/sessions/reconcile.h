// Settles the accounts of an earlier daemon's sessions, before the event loop runs.
#pragma once

#include "daemon/storage/recovery.h"

namespace rocprofd::daemon {

// Makes a recovered session's account agree with what is on disk, and its log ready to be fetched.
// One that had not finished is marked interrupted.
void Reconcile(RecoveredSession& recovered);

}  // namespace rocprofd::daemon
