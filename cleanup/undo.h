// How rocprofd-cleanup undoes each kind of leftover, on its one thread. The functions may block for
// as long as the GPU does, and free nothing, since the process ends next. Each says what it has
// done, or gives an empty text if there was nothing to do.
#pragma once

#include <string>

#include "base/status.h"
#include "daemon/host/leftover.h"

namespace rocprofd::cleanup {

// Switches off a thread trace or counters. It loads the node's HSA runtime, and sends the commands
// on a queue of its own.
absl::StatusOr<std::string> SwitchOff(const daemon::Leftover& leftover);

// Erases the note first, since a second release would take away somebody else's hold.
absl::StatusOr<std::string> ReleaseGfxoffHold(const daemon::Leftover& hold, int note);

absl::StatusOr<std::string> DeselectBank(const daemon::Leftover& bank);

}  // namespace rocprofd::cleanup
