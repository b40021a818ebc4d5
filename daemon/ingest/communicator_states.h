// Turns what an agent says of its RCCL communicators into the API's message. It runs on the event
// loop's thread.
#pragma once

#include "rocprofd/abi/collectives.h"
#include "rocprofd/v1/collectives.pb.h"

namespace rocprofd::daemon {

// Anything past the limits of abi/collectives.h is left out.
void AddCommunicator(const abi::CommunicatorState& state_untrusted, v1::Communicators& all);

}  // namespace rocprofd::daemon
