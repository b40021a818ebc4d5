// What the options of sessions, of PC sampling and of thread trace have in common.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::cli {

// Decimal, or hexadecimal after 0x.
absl::StatusOr<uint64_t> ParseNumber(std::string_view text);

// "METHOD_HOST_TRAP" from "host-trap": the reverse of EnumWord().
std::string EnumName(std::string_view word, const std::string& prefix);

// Unless it is traced already.
void AddKind(v1::Kind kind, v1::Trace& trace);

}  // namespace rocprofd::cli
