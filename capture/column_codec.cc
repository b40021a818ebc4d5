#include "capture/column_codec.h"

#include <zstd.h>

#include <algorithm>
#include <bit>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "capture/varint.h"

namespace rocprofd::capture {
namespace {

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
constexpr Field kDataSize = HEADER_FIELD(data_size);
constexpr Field kStart = HEADER_FIELD(start_ns);
constexpr Field kEnd = HEADER_FIELD(end_ns);
constexpr Field kSubmit{"submit_ns", offsetof(rocprofd_work_t, submit_ns), sizeof(uint64_t)};
constexpr Field kOtherHeaderFields[] = {HEADER_FIELD(thread_id), HEADER_FIELD(operation),
                                        HEADER_FIELD(status), HEADER_FIELD(correlation_id)};
// Offset 0 holds the size and kind, which need no column.
constexpr uint64_t kDataColumn = 0;

constexpr size_t kWorthCompressing = 32;
constexpr int kZstdLevel = 1;

using Values = std::vector<uint64_t>;

// The lengths of timestamps' varints are unpredictable, so those of up to four bytes take no
// branch.
bool TakeVarints(std::string_view in, Values& values) {
  if (in.size() == values.size()) {
    uint64_t all_bits = 0;
    for (size_t i = 0; i < in.size(); ++i)
      all_bits |= values[i] = static_cast<unsigned char>(in[i]);
    return all_bits < 0x80;
  }
  for (uint64_t& value : values) {
    uint32_t word = UINT32_MAX;
    if (in.size() >= sizeof word) std::memcpy(&word, in.data(), sizeof word);
    const uint32_t last_bytes = ~word & 0x80808080;
    if (last_bytes == 0) [[unlikely]] {
      if (!TakeVarint(in, value)) return false;
      continue;
    }
    word &= last_bytes ^ (last_bytes - 1);
    value = (word & 0x7f) | (word >> 1 & 0x7f << 7) | (word >> 2 & 0x7f << 14) |
            (word >> 3 & 0x7f << 21);
    in.remove_prefix(std::countr_zero(last_bytes) / 8 + 1);
  }
  return true;
}

template <typename Integer>
Integer Load(const char* bytes) {
  Integer value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// Most columns are constant, and for those one value is enough.
template <typename Integer>
std::span<const uint64_t> GatherAs(const std::vector<const char*>& rows, size_t offset,
                                   Values& values) {
  const auto first = Load<Integer>(rows[0] + offset);
  auto is_first = [&](const char* row) { return Load<Integer>(row + offset) == first; };
  const size_t count = std::ranges::all_of(rows, is_first) ? 1 : rows.size();
  for (size_t i = 0; i < count; ++i) values[i] = Load<Integer>(rows[i] + offset);
  return {values.data(), count};
}

template <typename Integer>
void ScatterAs(const Values& values, size_t offset, const std::vector<char*>& rows) {
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto value = static_cast<Integer>(values[i]);
    std::memcpy(rows[i] + offset, &value, sizeof value);
  }
}

// Judges by a sample. Plain values win near-ties, since their bytes repeat more often.
Coding ChooseCoding(std::span<const uint64_t> values, const Values& starts) {
  constexpr size_t kSamples = 64;
  if (std::ranges::adjacent_find(values, std::not_equal_to()) == values.end()) return kConstant;

  size_t bits[kBytes] = {};
  const size_t step = (values.size() / kSamples) | 1;
  for (size_t i = 1; i < values.size(); i += step) {
    bits[kPlain] += std::bit_width(values[i]);
    bits[kSigned] += std::bit_width(ZigZag(values[i]));
    bits[kDelta] += std::bit_width(ZigZag(values[i] - values[i - 1]));
    bits[kBeforeStart] += std::bit_width(ZigZag(starts[i] - values[i]));
  }
  const Coding direct = bits[kPlain] <= bits[kSigned] ? kPlain : kSigned;
  const Coding relative = bits[kDelta] <= bits[kBeforeStart] ? kDelta : kBeforeStart;
  const size_t samples = values.size() / step;
  const bool fits_a_byte = bits[direct] <= 8 * samples;
  return !fits_a_byte && 5 * bits[relative] < 3 * bits[direct] ? relative : direct;
}

absl::Status Malformed(std::string_view what) {
  return absl::DataLossError("its columns are malformed (" + std::string(what) + ")");
}

}  // namespace

class ColumnEncoder::Impl {
 public:
  void Encode(const Schema& schema, const RecordList& records, std::string& out) {
    if (records.empty()) return;
    ListRows(schema, records);
    for (Values* values : {&starts_, &durations_, &values_}) values->resize(rows_.size());
    varints_.resize(std::max(varints_.size(), rows_.size() * kMaxVarintBytes));

    EncodeTimes(out);
    if (!data_.empty()) EncodeField(kDataSize, out);
    for (const Field& field : kOtherHeaderFields) EncodeField(field, out);
    for (const Field& field : schema.fields) EncodeField(field, out);
    if (!data_.empty()) PutColumn(kDataColumn, kBytes, data_, out);
  }

 private:
  void ListRows(const Schema& schema, const RecordList& records) {
    rows_.resize(records.count());
    data_.clear();
    if (records.bytes() == records.count() * schema.size) {
      // None has data, so finding a record need not wait for the size of the one before.
      const auto* row = reinterpret_cast<const char*>(&*records.begin());
      for (const char*& listed : rows_) listed = std::exchange(row, row + schema.size);
      return;
    }
    auto listed = rows_.begin();
    for (const rocprofd_record_t& record : records) {
      *listed++ = reinterpret_cast<const char*>(&record);
      if (record.data_size != 0) data_ += abi::DataOf(record);
    }
  }

  // A start is stored as the gap since the previous record's end, and an end as a duration.
  void EncodeTimes(std::string& out) {
    uint64_t previous_end = 0;
    for (size_t i = 0; i < rows_.size(); ++i) {
      const auto start = Load<uint64_t>(rows_[i] + kStart.offset);
      const auto end = Load<uint64_t>(rows_[i] + kEnd.offset);
      starts_[i] = start;
      values_[i] = start - std::exchange(previous_end, end);
      durations_[i] = end - start;
    }
    EncodeValues(kStart, values_, /*may_use_starts=*/false, out);
    EncodeValues(kEnd, durations_, /*may_use_starts=*/false, out);
  }

  void EncodeField(const Field& field, std::string& out) {
    const auto gather = field.width == 1   ? GatherAs<uint8_t>
                        : field.width == 2 ? GatherAs<uint16_t>
                        : field.width == 4 ? GatherAs<uint32_t>
                                           : GatherAs<uint64_t>;
    EncodeValues(field, gather(rows_, field.offset, values_), /*may_use_starts=*/field.width == 8,
                 out);
  }

  void EncodeValues(const Field& field, std::span<const uint64_t> values, bool may_use_starts,
                    std::string& out) {
    Coding coding = ChooseCoding(values, starts_);
    if (coding == kBeforeStart && !may_use_starts) coding = kDelta;
    if (coding == kConstant && values[0] == 0) return;

    // Locals, since stores through a char* would force members to be loaded again.
    const uint64_t* const starts = starts_.data();
    const size_t count = coding == kConstant ? 1 : values.size();
    char* end = varints_.data();
    auto put_each = [&](auto coded) {
      for (size_t i = 0; i < count; ++i) end = PutVarint(coded(i), end);
    };
    if (coding == kSigned) {
      put_each([=](size_t i) { return ZigZag(values[i]); });
    } else if (coding == kDelta) {
      put_each([=](size_t i) { return ZigZag(values[i] - (i == 0 ? 0 : values[i - 1])); });
    } else if (coding == kBeforeStart) {
      put_each([=](size_t i) { return ZigZag(starts[i] - values[i]); });
    } else {
      put_each([=](size_t i) { return values[i]; });
    }
    PutColumn(field.offset, coding, {varints_.data(), end}, out);
  }

  // Each column is compressed alone, since each has its own statistics.
  void PutColumn(uint64_t id, Coding coding, std::string_view raw, std::string& out) {
    std::string_view stored = raw;
    if (raw.size() >= kWorthCompressing) {
      compressed_.resize(std::max(compressed_.size(), ZSTD_compressBound(raw.size())));
      const size_t size = ZSTD_compressCCtx(zstd_.get(), compressed_.data(), compressed_.size(),
                                            raw.data(), raw.size(), kZstdLevel);
      if (!ZSTD_isError(size) && size < raw.size()) stored = {compressed_.data(), size};
    }
    char header[4 * kMaxVarintBytes];
    char* end = header;
    for (const uint64_t value : {id, uint64_t{coding}, raw.size(), stored.size()}) {
      end = PutVarint(value, end);
    }
    out.append(header, end).append(stored);
  }

  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd_{ZSTD_createCCtx(), ZSTD_freeCCtx};
  std::vector<const char*> rows_;
  Values starts_, durations_, values_;
  std::string data_, varints_, compressed_;
};

class ColumnDecoder::Impl {
 public:
  absl::Status Decode(const Schema& schema, size_t count, std::string_view payload,
                      RecordList& records) {
    records.Clear();
    RETURN_IF_ERROR(Begin(schema, count, payload));
    RETURN_IF_ERROR(LayOutRecords(schema, records));
    RETURN_IF_ERROR(DecodeTimes());
    ScatterAs<uint64_t>(starts_, kStart.offset, rows_);
    ScatterAs<uint64_t>(values_, kEnd.offset, rows_);
    for (const auto fields : {std::span<const Field>(kOtherHeaderFields), schema.fields}) {
      for (const Field& field : fields) RETURN_IF_ERROR(DecodeField(field));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<TimeSpan> DecodeSpan(const Schema& schema, size_t count,
                                      std::string_view payload) {
    RETURN_IF_ERROR(Begin(schema, count, payload));
    RETURN_IF_ERROR(DecodeTimes());
    TimeSpan span;
    for (size_t i = 0; i < count; ++i) {
      span.Include(starts_[i]);
      span.Include(values_[i]);
    }
    if (!IsWork(schema.kind)) return span;
    RETURN_IF_ERROR(DecodeValues(kSubmit));
    for (const uint64_t submit_ns : values_) {
      if (submit_ns != 0) span.first_ns = std::min(span.first_ns, submit_ns);
    }
    return span;
  }

 private:
  struct Column {
    uint64_t coding = kConstant;
    uint64_t raw_size = 0;
    std::string_view stored;  // Empty if the column is absent.
  };

  absl::Status Begin(const Schema& schema, size_t count, std::string_view payload) {
    if (count == 0 || count > kMaxRecordsPerBlock) return Malformed("the record count");
    values_.resize(count);
    starts_.assign(count, 0);
    return FindColumns(payload, schema.size);
  }

  absl::Status FindColumns(std::string_view payload, size_t struct_size) {
    columns_.assign(struct_size, {});
    while (!payload.empty()) {
      Column column;
      uint64_t id = 0, stored_size = 0;
      if (!TakeVarint(payload, id) || !TakeVarint(payload, column.coding) ||
          !TakeVarint(payload, column.raw_size) || !TakeVarint(payload, stored_size) ||
          stored_size > payload.size()) {
        return Malformed("a column overruns the block");
      }
      column.stored = payload.substr(0, stored_size);
      payload.remove_prefix(stored_size);
      if (id < columns_.size()) columns_[id] = column;
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::string_view> Inflate(const Column& column, size_t limit) {
    if (column.raw_size > limit) return Malformed("a column is too large");
    if (column.raw_size == column.stored.size()) return column.stored;
    raw_.resize(std::max<size_t>(raw_.size(), column.raw_size));
    const size_t size = ZSTD_decompressDCtx(zstd_.get(), raw_.data(), column.raw_size,
                                            column.stored.data(), column.stored.size());
    if (size != column.raw_size) return Malformed("a column does not decompress");
    return std::string_view(raw_.data(), size);
  }

  absl::Status DecodeValues(const Field& field) {
    const Column& column = columns_[field.offset];
    if (column.coding >= kBytes) return Malformed("an unknown coding");
    ASSIGN_OR_RETURN(std::string_view raw, Inflate(column, values_.size() * kMaxVarintBytes));
    if (column.coding == kConstant) {
      uint64_t value = 0;
      if (!raw.empty() && !TakeVarint(raw, value)) return Malformed("a column is cut");
      std::ranges::fill(values_, value);
      return absl::OkStatus();
    }
    if (!TakeVarints(raw, values_)) return Malformed("a column is cut");
    if (column.coding == kPlain) return absl::OkStatus();
    for (uint64_t& value : values_) value = UnZigZag(value);
    if (column.coding == kDelta) {
      for (size_t i = 1; i < values_.size(); ++i) values_[i] += values_[i - 1];
    } else if (column.coding == kBeforeStart) {
      for (size_t i = 0; i < values_.size(); ++i) values_[i] = starts_[i] - values_[i];
    }
    return absl::OkStatus();
  }

  absl::Status LayOutRecords(const Schema& schema, RecordList& records) {
    RETURN_IF_ERROR(DecodeValues(kDataSize));
    ASSIGN_OR_RETURN(std::string_view data, Inflate(columns_[kDataColumn], kMaxDataBytesPerBlock));
    records.Reserve(values_.size() * (schema.size + abi::PaddedSize(1)) + data.size());
    rows_.clear();
    for (const uint64_t data_size : values_) {
      if (data_size > data.size()) return Malformed("a record's data overruns its column");
      auto* row =
          reinterpret_cast<char*>(&records.AppendBlank(schema.kind, schema.size, data_size));
      data.remove_prefix(data.copy(row + schema.size, data_size));
      rows_.push_back(row);
    }
    return absl::OkStatus();
  }

  // Leaves the ends in `values_`.
  absl::Status DecodeTimes() {
    RETURN_IF_ERROR(DecodeValues(kStart));
    starts_ = values_;
    RETURN_IF_ERROR(DecodeValues(kEnd));
    uint64_t now = 0;
    for (size_t i = 0; i < values_.size(); ++i) {
      starts_[i] = now += starts_[i];
      values_[i] = now += values_[i];
    }
    return absl::OkStatus();
  }

  absl::Status DecodeField(const Field& field) {
    if (columns_[field.offset].stored.empty()) return absl::OkStatus();
    RETURN_IF_ERROR(DecodeValues(field));
    if (field.width == 1) ScatterAs<uint8_t>(values_, field.offset, rows_);
    if (field.width == 2) ScatterAs<uint16_t>(values_, field.offset, rows_);
    if (field.width == 4) ScatterAs<uint32_t>(values_, field.offset, rows_);
    if (field.width == 8) ScatterAs<uint64_t>(values_, field.offset, rows_);
    return absl::OkStatus();
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::vector<Column> columns_;  // By id.
  std::vector<char*> rows_;
  Values starts_, values_;
  std::string raw_;
};

ColumnEncoder::ColumnEncoder() : impl_(std::make_unique<Impl>()) {}
ColumnEncoder::~ColumnEncoder() = default;

void ColumnEncoder::Encode(const Schema& schema, const RecordList& records, std::string& out) {
  impl_->Encode(schema, records, out);
}

ColumnDecoder::ColumnDecoder() : impl_(std::make_unique<Impl>()) {}
ColumnDecoder::~ColumnDecoder() = default;

absl::Status ColumnDecoder::Decode(const Schema& schema, size_t count,
                                   std::string_view payload_untrusted, RecordList& records) {
  return impl_->Decode(schema, count, payload_untrusted, records);
}

absl::StatusOr<TimeSpan> ColumnDecoder::DecodeSpan(const Schema& schema, size_t count,
                                                   std::string_view payload_untrusted) {
  return impl_->DecodeSpan(schema, count, payload_untrusted);
}

}  // namespace rocprofd::capture
