// Lists of hosts, as they are typed and as files and Slurm give them.
#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace rocprofd::client {

inline constexpr size_t kMaxHostListBytes = 1 << 20;
inline constexpr size_t kMaxHostBytes = 512;
inline constexpr size_t kMaxHosts = 1024;
// Before repeats are left out, since some schedulers name a node once for each of its cores.
inline constexpr size_t kMaxHostMentions = 256 * kMaxHosts;

// Splits `text` at commas and line ends, and expands each pair of brackets: "n[08-10,15]" gives
// n08, n09, n10 and n15. Brackets with a colon are an IPv6 address, and stay. Repeats, blanks
// around entries, a byte-order mark and comments, from a # that begins a word, are left out. It
// reads no file and does not check the names. Errors are INVALID_ARGUMENT.
absl::StatusOr<std::vector<std::string>> ParseHostList(std::string_view text);

}  // namespace rocprofd::client
