// Parses the URI by which the runtime's loader says where a code object came from, such as
// "file:///lib/a%20b.so#offset=0x1000&size=512" or "memory://4100#offset=0x7f00&size=512". The
// agent and rocprofd-inspect share it, and any thread may call it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace rocprofd::agent {

struct CodeObjectUri {
  enum class Scheme { kUnknown, kFile, kMemory };

  // Accepts any text, since rocprofd-inspect reads it from a process that it does not trust.
  static CodeObjectUri Parse(std::string_view uri);

  Scheme scheme = Scheme::kUnknown;
  std::string path;     // Only a file has one.
  uint64_t offset = 0;  // For code in memory, this is its address.
  std::optional<uint64_t> size;
};

}  // namespace rocprofd::agent
