#include <zstd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

#include "capture/column_codec.h"
#include "capture/column_layout.h"
#include "capture/varint.h"

namespace rocprofd::capture {
namespace {

constexpr size_t kWorthCompressing = 32;
constexpr int kZstdLevel = 1;

template <typename Integer>
void GatherAs(std::span<const char* const> rows, size_t offset, uint64_t* values) {
  for (const char* row : rows) *values++ = Load<Integer>(row + offset);
}

// Decides by a sample. Plain values win near-ties, since their bytes repeat more often.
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

}  // namespace

class ColumnEncoder::Impl {
 public:
  void Encode(const Schema& schema, const RecordList& records, std::string& out) {
    if (records.empty()) return;
    ListRows(schema, records);
    for (Values* values : {&starts_, &durations_, &values_}) values->resize(rows_.size());
    varints_.resize(std::max(varints_.size(), rows_.size() * kMaxVarintBytes));

    FindVaryingBits(schema.size);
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
      // No record has data, so each row's address is known without the size of the row before.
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

  // Most columns are constant, and comparing whole pieces of rows finds those soonest.
  void FindVaryingBits(size_t row_bytes) {
    using Words = uint64_t __attribute__((vector_size(16)));
    varying_.assign(row_bytes, 0);
    // Every row has a header, so the last piece can overlap the one before.
    constexpr size_t kPiece = 2 * sizeof(Words);
    for (size_t next = 0; next < row_bytes; next += kPiece) {
      const size_t low = std::min(next, row_bytes - kPiece), high = low + sizeof(Words);
      const auto first_low = Load<Words>(rows_[0] + low), first_high = Load<Words>(rows_[0] + high);
      Words bits[2] = {};
      for (const char* row : rows_) {
        bits[0] |= Load<Words>(row + low) ^ first_low;
        bits[1] |= Load<Words>(row + high) ^ first_high;
      }
      std::memcpy(&varying_[low], bits, sizeof bits);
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
    const bool is_constant = std::ranges::all_of(
        std::span(varying_).subspan(field.offset, field.width), std::logical_not());
    const size_t count = is_constant ? 1 : rows_.size();
    gather({rows_.data(), count}, field.offset, values_.data());
    EncodeValues(field, {values_.data(), count}, /*may_use_starts=*/field.width == 8, out);
  }

  void EncodeValues(const Field& field, std::span<const uint64_t> values, bool may_use_starts,
                    std::string& out) {
    Coding coding = ChooseCoding(values, starts_);
    if (coding == kBeforeStart && !may_use_starts) coding = kDelta;
    if (coding == kConstant && values[0] == 0) return;

    // The loop uses locals, since stores through a char* would force members to be loaded again.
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
  std::vector<char> varying_;  // The bits of a row that differ in some other row.
  Values starts_, durations_, values_;
  std::string data_, varints_, compressed_;
};

ColumnEncoder::ColumnEncoder() : impl_(std::make_unique<Impl>()) {}
ColumnEncoder::~ColumnEncoder() = default;

ColumnEncoder& ColumnEncoder::OfThisThread() {
  thread_local ColumnEncoder encoder;
  return encoder;
}

void ColumnEncoder::Encode(const Schema& schema, const RecordList& records, std::string& out) {
  impl_->Encode(schema, records, out);
}

}  // namespace rocprofd::capture
