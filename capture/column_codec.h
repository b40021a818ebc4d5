// Stores records of one kind by columns. docs/capture-format.md gives the layout.
#pragma once

#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "base/status.h"
#include "capture/record_list.h"
#include "capture/schema.h"
#include "capture/time_span.h"

namespace rocprofd::capture {

// The limits of one block bound the memory that a hostile file can ask for.
inline constexpr size_t kMaxRecordsPerBlock = 1 << 16;
inline constexpr size_t kMaxDataBytesPerBlock = 4 << 20;

// An encoder or a decoder holds scratch memory, so keep one for many blocks, on one thread.
class ColumnEncoder {
 public:
  ColumnEncoder();
  ~ColumnEncoder();
  static ColumnEncoder& OfThisThread();

  // Appends the columns of `records`, which have the schema's kind and size, to `out`.
  void Encode(const Schema& schema, const RecordList& records, std::string& out);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

// Whether to decode the fields that are marked Field::is_detail. Skipped fields are zero.
enum class Details { kDecode, kSkip };

class ColumnDecoder {
 public:
  ColumnDecoder();
  ~ColumnDecoder();

  // Replaces the contents of `records`. Skips columns that the schema lacks, and leaves zero the
  // fields that have no column.
  absl::Status Decode(const Schema& schema, size_t count, std::string_view payload_untrusted,
                      RecordList& records, Details details = Details::kDecode);

  // Returns the span from the records' earliest BeganAt() to their latest end, decoding only their
  // times.
  absl::StatusOr<TimeSpan> DecodeSpan(const Schema& schema, size_t count,
                                      std::string_view payload_untrusted);

  // Adds the values that one field has to `values`.
  absl::Status DecodeDistinct(const Schema& schema, const Field& field, size_t count,
                              std::string_view payload_untrusted, std::set<uint64_t>& values);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace rocprofd::capture
