// Helpers for text that people read. Names, markers and command lines are users' bytes, which must
// pass through ValidUtf8() or Printable() before they are stored as text or shown.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace rocprofd {

// Replaces each byte that is not part of valid UTF-8 with '?', as protobuf and JSON require.
std::string ValidUtf8(std::string_view bytes);

// Returns valid UTF-8 with control characters spelt out ("\x1b"), for terminals and logs.
std::string Printable(std::string_view bytes);

// "1 record", "2 records".
std::string Counted(uint64_t count, std::string_view singular, std::string_view plural = {});

// Formats sorted numbers as "0-36, 38-63". The text ends in "..." after 32 runs.
std::string FormatRuns(std::span<const uint32_t> numbers);

// "n01:7000", "[::1]:7000".
std::string HostAndPort(std::string_view host, uint16_t port);

}  // namespace rocprofd
