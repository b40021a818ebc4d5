// What the column encoder and the decoder agree on.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <vector>

#include "capture/schema.h"

namespace rocprofd::capture {

static_assert(std::endian::native == std::endian::little);

// How a column's varints stand for its values. All but the first two are zigzag-coded.
enum Coding : uint64_t {
  kConstant = 0,  // One varint serves every record.
  kPlain = 1,
  kSigned = 2,
  kDelta = 3,        // value - the previous record's
  kBeforeStart = 4,  // the record's start_ns - value
  kBytes = 5,        // Not varints: the records' data, end to end.
};

#define HEADER_FIELD(name) \
  Field { #name, offsetof(rocprofd_record_t, name), sizeof(rocprofd_record_t::name) }
inline constexpr Field kDataSize = HEADER_FIELD(data_size);
inline constexpr Field kStart = HEADER_FIELD(start_ns);
inline constexpr Field kEnd = HEADER_FIELD(end_ns);
inline constexpr Field kSubmit{"submit_ns", offsetof(rocprofd_work_t, submit_ns), sizeof(uint64_t)};
inline constexpr Field kCorrelation{"correlation_id", offsetof(rocprofd_record_t, correlation_id),
                                    sizeof(uint64_t), /*is_detail=*/true};
inline constexpr Field kOtherHeaderFields[] = {HEADER_FIELD(thread_id), HEADER_FIELD(operation),
                                               HEADER_FIELD(status), kCorrelation};
#undef HEADER_FIELD
// Offset 0 holds the size and kind, which need no column.
inline constexpr uint64_t kDataColumn = 0;

using Values = std::vector<uint64_t>;

template <typename Integer>
Integer Load(const char* bytes) {
  Integer value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

}  // namespace rocprofd::capture
