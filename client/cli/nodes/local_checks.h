// The checks of `rocprofctl doctor` that run in the client and not in the daemon.
#pragma once

#include "rocprofd/v1/node.pb.h"

namespace rocprofd::cli {

// Adds the checks that only the client can make: whether programs started from here will have a GPU
// and an agent. They make sense only if the daemon is on this machine.
void AddLocalChecks(const v1::Node& node, v1::Diagnosis& diagnosis);

}  // namespace rocprofd::cli
