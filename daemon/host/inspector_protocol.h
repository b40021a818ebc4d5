// What the daemon and its child rocprofd-inspect agree on.
//
//   rocprofd-inspect queues OWNER USER COUNT [DESCRIPTOR...]
//   rocprofd-inspect code   OWNER USER ADDRESS...
//   rocprofd-inspect check  OWNER USER ADDRESS...
//   rocprofd-inspect stacks OWNER USER PID PY_SPY
//
// The child gets the process's folder in /proc as a descriptor. It refuses a process whose uid is
// not OWNER, and reads it as USER. On its standard output:
//
//   queues   a FoundRank, and the answers of abi/watch.h. The process has COUNT queues, and an
//            earlier reading found some of them at the DESCRIPTORs.
//   code     a FoundCode and its ELF file, for each code object that holds one of the ADDRESSes.
//   check    the same FoundCodes, without their files.
//   stacks   what py-spy prints.
//
// If it fails, its status is not 0 and its standard error says why.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "rocprofd/abi/watch.h"

namespace rocprofd::daemon {

inline constexpr int kProcessDescriptor = 3;
inline constexpr uint64_t kMaxInspectedCodeBytes = 256 << 20;

struct FoundRank {
  static constexpr abi::MessageType kType = abi::MessageType::kFoundRank;
  abi::MessageHeader header{sizeof(FoundRank), kType};
  uint32_t rank_plus_one = 0;
  uint32_t world_size = 0;
};

struct FoundCode {
  static constexpr abi::MessageType kType = abi::MessageType::kFoundCode;
  abi::MessageHeader header{sizeof(FoundCode), kType};
  uint64_t load_base = 0;
  uint64_t load_size = 0;
  uint64_t load_delta = 0;
  uint64_t file_bytes = 0;
  uint64_t fingerprint = 0;  // It differs for other code that is loaded at the same address.
  char uri[1024] = {};
};

// Removes the first message from the output and returns it. The result is empty at the end of the
// output, and where that is malformed.
inline std::span<const char> TakeMessage(std::string_view& output_untrusted) {
  decltype(abi::MessageHeader::size) size = 0;
  output_untrusted.copy(reinterpret_cast<char*>(&size), sizeof size);
  if (size < sizeof(abi::MessageHeader) || size > output_untrusted.size()) return {};
  const std::span<const char> message = output_untrusted.substr(0, size);
  output_untrusted.remove_prefix(size);
  return message;
}

}  // namespace rocprofd::daemon
