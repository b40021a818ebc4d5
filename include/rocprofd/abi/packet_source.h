// Who writes the commands that start and stop a thread trace.
#pragma once

#include <cstdint>

namespace rocprofd::abi {

// kAuto is aqlprofile where the process can use it, and otherwise the builtin packets.
enum class PacketSource : uint32_t { kAqlprofile = 0, kBuiltin = 1, kAuto = 2 };

}  // namespace rocprofd::abi
