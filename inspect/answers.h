// What rocprofd-inspect writes; see daemon/host/inspector_protocol.h.
#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "inspect/target.h"

namespace rocprofd::inspect {

using Output = std::function<void(std::string_view bytes)>;

// `environment` is as in /proc/PID/environ.
void WriteRank(std::string_view environment, const Output& output);
// `count` and `hints` are passed to FindQueues().
void WriteQueues(Target& target, size_t count, std::span<const uint64_t> hints,
                 const Output& output);
void WriteCode(Target& target, std::span<const uint64_t> addresses, const Output& output);
void WriteFingerprints(Target& target, std::span<const uint64_t> addresses, const Output& output);

}  // namespace rocprofd::inspect
