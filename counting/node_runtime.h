// The node's HSA runtime, for a child of the daemon that runs the agent's code.
#pragma once

#include <string>

namespace rocprofd::counting {

// Loads and starts the runtime, and makes it the one that the agent's code calls. It is never shut
// down, which could wait for a GPU. Returns its library's path. Throws std::runtime_error.
std::string StartNodeRuntime();

}  // namespace rocprofd::counting
