#include <zstd.h>

#include <algorithm>
#include <bit>
#include <utility>
#include <vector>

#include "capture/column_codec.h"
#include "capture/column_layout.h"
#include "capture/varint.h"

namespace rocprofd::capture {
namespace {

constexpr uint64_t kHighBits = 0x8080808080808080;
constexpr size_t kChunkBytes = 64;

// Returns a bit for each byte of the chunk that ends a varint.
uint64_t LastBytesOf(std::string_view chunk) {
  constexpr uint64_t kGatherHighBits = 0x0002040810204081;
  uint64_t bits = 0;
#pragma GCC unroll 8
  for (size_t at = 0; at < kChunkBytes; at += sizeof(uint64_t)) {
    bits |= ((~Load<uint64_t>(&chunk[at]) & kHighBits) * kGatherHighBits >> 56) << at;
  }
  return bits;
}

// Sets each of `values` to `decode` of its varint and its index, in order.
//
// Found one after another, each varint would wait for the length of the one before, which for
// times is unpredictable. So the ends are found first, for a chunk at a time.
template <typename Decode>
bool TakeVarints(std::string_view in, std::span<uint64_t> values, Decode decode) {
  size_t i = 0;
  if (in.size() == values.size()) {
    uint64_t all_bits = 0;
    for (; i < values.size(); ++i) {
      const uint64_t byte = static_cast<unsigned char>(in[i]);
      all_bits |= byte;
      values[i] = decode(byte, i);
    }
    return all_bits < 0x80;
  }
  while (in.size() >= kChunkBytes + sizeof(uint32_t) && values.size() - i >= kChunkBytes) {
    size_t begin = 0;
    for (uint64_t last_bytes = LastBytesOf(in); last_bytes != 0; last_bytes &= last_bytes - 1) {
      constexpr uint32_t kMasks[] = {0x7f, 0x7f7f, 0x7f7f7f, 0x7f7f7f7f};
      const size_t last = std::countr_zero(last_bytes);
      uint64_t value = 0;
      if (last - begin < std::size(kMasks)) [[likely]] {
        uint32_t word = Load<uint32_t>(in.data() + begin) & kMasks[last - begin];
        word -= (word & 0x7f007f00) >> 1;
        value = (word & 0xffff) | (word >> 16 << 14);
      } else if (std::string_view rest = in.substr(begin); !TakeVarint(rest, value)) {
        return false;
      }
      values[i] = decode(value, i);
      ++i;
      begin = last + 1;
    }
    if (begin == 0) return false;
    in.remove_prefix(begin);
  }
  for (uint64_t value = 0; i < values.size(); ++i) {
    if (!TakeVarint(in, value)) return false;
    values[i] = decode(value, i);
  }
  return true;
}

template <typename Integer>
void ScatterAs(std::span<const uint64_t> values, size_t offset, std::span<char* const> rows) {
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto value = static_cast<Integer>(values[i]);
    std::memcpy(rows[i] + offset, &value, sizeof value);
  }
}

absl::Status Malformed(std::string_view what) {
  return absl::DataLossError("its columns are malformed (" + std::string(what) + ")");
}

}  // namespace

class ColumnDecoder::Impl {
 public:
  absl::Status Decode(const Schema& schema, size_t count, std::string_view payload,
                      RecordList& records, Details details) {
    records.Clear();
    RETURN_IF_ERROR(Begin(schema, count, payload));
    RETURN_IF_ERROR(SplitConstantFields(schema, details));
    RETURN_IF_ERROR(LayOutRecords(records));
    RETURN_IF_ERROR(DecodeTimes());
    ScatterAs<uint64_t>(starts_, kStart.offset, rows_);
    ScatterAs<uint64_t>(values_, kEnd.offset, rows_);
    for (const Field* field : varying_) RETURN_IF_ERROR(DecodeField(*field));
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

  absl::Status DecodeDistinct(const Schema& schema, const Field& field, size_t count,
                              std::string_view payload, std::set<uint64_t>& distinct) {
    RETURN_IF_ERROR(Begin(schema, count, payload));
    if (columns_[field.offset].coding == kConstant) values_.resize(1);
    RETURN_IF_ERROR(DecodeValues(field));
    const uint64_t mask = ~uint64_t{0} >> (64 - 8 * field.width);
    for (size_t i = 0; i < values_.size(); ++i) {
      if (i == 0 || values_[i] != values_[i - 1]) distinct.insert(values_[i] & mask);
    }
    return absl::OkStatus();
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
      if (id < columns_.size() && stored_size != 0) columns_[id] = column;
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

  absl::StatusOr<uint64_t> ConstantOf(const Column& column) {
    ASSIGN_OR_RETURN(std::string_view raw, Inflate(column, values_.size() * kMaxVarintBytes));
    uint64_t value = 0;
    if (!raw.empty() && !TakeVarint(raw, value)) return Malformed("a column is cut");
    return value;
  }

  absl::Status DecodeValues(const Field& field) {
    const Column& column = columns_[field.offset];
    if (column.coding >= kBytes) return Malformed("an unknown coding");
    if (column.coding == kConstant) {
      ASSIGN_OR_RETURN(const uint64_t value, ConstantOf(column));
      std::ranges::fill(values_, value);
      return absl::OkStatus();
    }
    ASSIGN_OR_RETURN(const std::string_view raw, Inflate(column, values_.size() * kMaxVarintBytes));
    return TakeColumn(column.coding, raw) ? absl::OkStatus() : Malformed("a column is cut");
  }

  bool TakeColumn(uint64_t coding, std::string_view raw) {
    switch (coding) {
      case kSigned:
        return TakeVarints(raw, values_, [](uint64_t coded, size_t) { return UnZigZag(coded); });
      case kDelta:
        return TakeVarints(raw, values_, [sum = uint64_t{0}](uint64_t coded, size_t) mutable {
          return sum += UnZigZag(coded);
        });
      case kBeforeStart:
        return TakeVarints(raw, values_, [starts = starts_.data()](uint64_t coded, size_t i) {
          return starts[i] - UnZigZag(coded);
        });
      default:
        return TakeVarints(raw, values_, [](uint64_t coded, size_t) { return coded; });
    }
  }

  // Most columns are constant. Those go into one record, of which all others begin as copies.
  absl::Status SplitConstantFields(const Schema& schema, Details details) {
    pattern_.Clear();
    auto* pattern = reinterpret_cast<char*>(&pattern_.AppendBlank(schema.kind, schema.size, 0));
    varying_.clear();
    for (const auto fields : {std::span<const Field>(kOtherHeaderFields), schema.fields}) {
      for (const Field& field : fields) {
        const Column& column = columns_[field.offset];
        if (column.stored.empty() || (field.is_detail && details == Details::kSkip)) continue;
        if (column.coding != kConstant) {
          varying_.push_back(&field);
          continue;
        }
        ASSIGN_OR_RETURN(const uint64_t value, ConstantOf(column));
        std::memcpy(pattern + field.offset, &value, field.width);
      }
    }
    return absl::OkStatus();
  }

  absl::Status LayOutRecords(RecordList& records) {
    const rocprofd_record_t& pattern = *pattern_.begin();
    const size_t size = pattern.size;
    rows_.resize(values_.size());
    if (columns_[kDataSize.offset].stored.empty()) {
      char* next = records.AppendCopies(pattern, rows_.size());
      for (char*& row : rows_) row = std::exchange(next, next + size);
      return absl::OkStatus();
    }
    RETURN_IF_ERROR(DecodeValues(kDataSize));
    ASSIGN_OR_RETURN(std::string_view data, Inflate(columns_[kDataColumn], kMaxDataBytesPerBlock));
    records.Reserve(rows_.size() * (size + abi::PaddedSize(1)) + data.size());
    for (size_t i = 0; i < rows_.size(); ++i) {
      if (values_[i] > data.size()) return Malformed("a record's data overruns its column");
      rocprofd_record_t& record = records.AppendBlank(pattern.kind, size, values_[i]);
      rows_[i] = static_cast<char*>(std::memcpy(&record, &pattern, size));
      record.data_size = values_[i];
      data.remove_prefix(data.copy(rows_[i] + size, values_[i]));
    }
    return absl::OkStatus();
  }

  // Leaves the ends in `values_`.
  absl::Status DecodeTimes() {
    RETURN_IF_ERROR(DecodeValues(kStart));
    starts_.swap(values_);
    RETURN_IF_ERROR(DecodeValues(kEnd));
    const std::span starts(starts_), ends(values_);
    uint64_t now = 0;
    for (size_t i = 0; i < ends.size(); ++i) {
      starts[i] = now += starts[i];
      ends[i] = now += ends[i];
    }
    return absl::OkStatus();
  }

  absl::Status DecodeField(const Field& field) {
    RETURN_IF_ERROR(DecodeValues(field));
    if (field.width == 1) ScatterAs<uint8_t>(values_, field.offset, rows_);
    if (field.width == 2) ScatterAs<uint16_t>(values_, field.offset, rows_);
    if (field.width == 4) ScatterAs<uint32_t>(values_, field.offset, rows_);
    if (field.width == 8) ScatterAs<uint64_t>(values_, field.offset, rows_);
    return absl::OkStatus();
  }

  std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd_{ZSTD_createDCtx(), ZSTD_freeDCtx};
  std::vector<Column> columns_;  // By id.
  RecordList pattern_;
  std::vector<const Field*> varying_;
  std::vector<char*> rows_;
  Values starts_, values_;
  std::string raw_;
};

ColumnDecoder::ColumnDecoder() : impl_(std::make_unique<Impl>()) {}
ColumnDecoder::~ColumnDecoder() = default;

absl::Status ColumnDecoder::Decode(const Schema& schema, size_t count,
                                   std::string_view payload_untrusted, RecordList& records,
                                   Details details) {
  return impl_->Decode(schema, count, payload_untrusted, records, details);
}

absl::StatusOr<TimeSpan> ColumnDecoder::DecodeSpan(const Schema& schema, size_t count,
                                                   std::string_view payload_untrusted) {
  return impl_->DecodeSpan(schema, count, payload_untrusted);
}

absl::Status ColumnDecoder::DecodeDistinct(const Schema& schema, const Field& field, size_t count,
                                           std::string_view payload_untrusted,
                                           std::set<uint64_t>& values) {
  return impl_->DecodeDistinct(schema, field, count, payload_untrusted, values);
}

}  // namespace rocprofd::capture
