// Helpers that the commands share for turning the words of a command line into a request.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::cli {

// Takes a decimal number, or a hexadecimal one after 0x.
absl::StatusOr<uint64_t> ParseNumber(std::string_view text);

// Returns `text` in lower case, without the blanks around it.
std::string TrimmedLower(absl::string_view text);

// Turns "host-trap" into "METHOD_HOST_TRAP", which is the reverse of EnumWord().
std::string EnumName(std::string_view word, const std::string& prefix);

// Adds `kind` unless `trace` has it already.
void AddKind(v1::Kind kind, v1::Trace& trace);

}  // namespace rocprofd::cli
