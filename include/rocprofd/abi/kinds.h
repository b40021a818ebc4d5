// What agent, daemon and readers must agree on about records, beyond their structs.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "rocprofd/records.h"

namespace rocprofd::abi {

using KindSet = uint64_t;

inline constexpr unsigned kMaxKinds = 64;
inline constexpr unsigned kMaxEventKinds = 32;

// A kernel's name or a code object's URI is cut at this size.
inline constexpr uint32_t kMaxNameBytes = 256 << 10;
// A marker's text is cut much sooner, since the hot path copies it.
inline constexpr uint32_t kMaxMarkerBytes = 4 << 10;

// The `hip_stream` of work on a thread's own stream, which is HIP's hipStreamPerThread.
inline constexpr uint64_t kHipStreamPerThread = 2;

constexpr KindSet KindBit(unsigned kind) { return ROCPROFD_KIND_BIT(kind); }
constexpr bool IsEventKind(unsigned kind) { return kind < kMaxEventKinds; }

// A switch over kinds takes this and has no default, so that the compiler finds a forgotten kind.
constexpr rocprofd_kind_t KindOf(const rocprofd_record_t& record) {
  return static_cast<rocprofd_kind_t>(record.kind);
}

// Records start on 8-byte boundaries.
constexpr size_t PaddedSize(size_t bytes) { return (bytes + 7) & ~size_t{7}; }
constexpr size_t TotalSize(const rocprofd_record_t& record) {
  return record.size + PaddedSize(record.data_size);
}

inline std::string_view DataOf(const rocprofd_record_t& record) {
  return {rocprofd_record_data(&record), record.data_size};
}

// Every record struct begins with its rocprofd_record_t, so the two addresses are the same.
template <typename Record>
const Record& As(const rocprofd_record_t& record) {
  return reinterpret_cast<const Record&>(record);
}
template <typename Record>
Record& As(rocprofd_record_t& record) {
  return reinterpret_cast<Record&>(record);
}

}  // namespace rocprofd::abi
