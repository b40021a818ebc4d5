#include "capture/column_codec.h"

#include <gtest/gtest.h>

#include <bit>
#include <random>

#include "capture/test_records.h"
#include "capture/varint.h"

namespace rocprofd::capture {
namespace {

// Each field follows a pattern that favours one of the codings, or none.
RecordList RandomRecords(const Schema& schema, size_t count, std::mt19937_64& random) {
  const uint64_t patterns = random();
  RecordList records;
  for (size_t i = 0; i < count; ++i) {
    const uint64_t start = 1'000'000'000'000 + i * 5000 + random() % 9000;
    auto value = [&](size_t field) -> uint64_t {
      const uint64_t choices[] = {0,        42,       random() % 100,         -(random() % 100),
                                  i + 9999, random(), start - random() % 100, ~uint64_t{0}};
      return choices[std::rotr(patterns, static_cast<int>(3 * field)) % std::size(choices)];
    };
    rocprofd_record_t& record = records.AppendBlank(schema.kind, schema.size, value(0) % 23);
    char* bytes = reinterpret_cast<char*>(&record);
    std::generate_n(bytes + schema.size, record.data_size, std::ref(random));
    record.thread_id = value(1);
    record.operation = value(2);
    record.status = value(3);
    record.start_ns = start;
    record.end_ns = value(4);
    record.correlation_id = value(5);
    for (size_t f = 0; f < schema.fields.size(); ++f) {
      const uint64_t field_value = value(6 + f);
      std::memcpy(bytes + schema.fields[f].offset, &field_value, schema.fields[f].width);
    }
  }
  return records;
}

class ColumnCodecTest : public testing::Test {
 protected:
  std::string Encode(const Schema& schema, const RecordList& records) {
    std::string payload;
    encoder_.Encode(schema, records, payload);
    return payload;
  }

  static std::string Varints(std::initializer_list<uint64_t> values) {
    std::string bytes;
    char scratch[kMaxVarintBytes];
    for (const uint64_t value : values) bytes.append(scratch, PutVarint(value, scratch));
    return bytes;
  }

  const Schema& dispatch_ = *FindSchema(ROCPROFD_KIND_KERNEL_DISPATCH);
  std::mt19937_64 random_{1};  // NOLINT(bugprone-random-generator-seed): failures must repeat.
  ColumnEncoder encoder_;
  ColumnDecoder decoder_;
  RecordList decoded_;
};

TEST_F(ColumnCodecTest, EveryKindSurvivesARoundTrip) {
  for (const Schema& schema : AllSchemas()) {
    for (int round = 0; round < 40; ++round) {
      const RecordList records = RandomRecords(schema, round < 3 ? round + 1 : 300, random_);
      ASSERT_TRUE(decoder_.Decode(schema, records.count(), Encode(schema, records), decoded_).ok());
      ASSERT_EQ(BytesIn(decoded_), BytesIn(records)) << schema.plural << ", round " << round;
    }
  }
}

TEST_F(ColumnCodecTest, VarintsOfEveryLengthMayFollowEachOther) {
  RecordList records;
  for (int i = 0; i < 5000; ++i) {
    records.AppendBlank(dispatch_.kind, dispatch_.size, 0).correlation_id =
        random_() >> random_() % 64;
  }
  ASSERT_TRUE(decoder_.Decode(dispatch_, 5000, Encode(dispatch_, records), decoded_).ok());
  EXPECT_EQ(BytesIn(decoded_), BytesIn(records));
}

TEST_F(ColumnCodecTest, AnOlderReaderSkipsNewColumnsAndANewerOneZeroesThem) {
  Schema older = dispatch_;
  older.size = sizeof(rocprofd_work_t);
  older.fields = older.fields.first(4);
  const RecordList records = RandomRecords(dispatch_, 50, random_);
  RecordList cut, zeroed;
  for (const auto& record : records) cut.Append(record, older.size, record.data_size);
  for (const auto& record : cut) zeroed.Append(record, dispatch_.size, record.data_size);

  ASSERT_TRUE(decoder_.Decode(older, 50, Encode(dispatch_, records), decoded_).ok());
  EXPECT_EQ(BytesIn(decoded_), BytesIn(cut));
  ASSERT_TRUE(decoder_.Decode(dispatch_, 50, Encode(older, cut), decoded_).ok());
  EXPECT_EQ(BytesIn(decoded_), BytesIn(zeroed));
}

TEST_F(ColumnCodecTest, AnEmptyColumnIsAnAbsentOneToEveryReader) {
  const std::string payload = Varints({offsetof(rocprofd_work_t, submit_ns), 1, 0, 0});
  EXPECT_TRUE(decoder_.Decode(dispatch_, 1, payload, decoded_).ok());
  EXPECT_TRUE(decoder_.DecodeSpan(dispatch_, 1, payload).ok());
}

TEST_F(ColumnCodecTest, RefusesClaimsOfHugeSizes) {
  EXPECT_FALSE(decoder_.Decode(dispatch_, kMaxRecordsPerBlock + 1, "", decoded_).ok());
  // id, coding, raw size, stored size, and then the stored byte.
  EXPECT_FALSE(decoder_.Decode(dispatch_, 1, Varints({16, 1, 1ull << 40, 1, 0}), decoded_).ok());
  EXPECT_FALSE(decoder_.Decode(dispatch_, 1, Varints({16, 1, 1, 1ull << 40, 0}), decoded_).ok());
  EXPECT_FALSE(decoder_.Decode(dispatch_, 1, Varints({4, 0, 5, 5, 1ull << 31}), decoded_).ok());
}

TEST_F(ColumnCodecTest, AChangedPayloadGivesAnErrorOrAsManyRecords) {
  const std::string payload = Encode(dispatch_, RandomRecords(dispatch_, 100, random_));
  for (int round = 0; round < 2000; ++round) {
    std::string changed = payload;
    changed[random_() % changed.size()] = static_cast<char>(random_());
    if (decoder_.Decode(dispatch_, 100, changed, decoded_).ok()) {
      EXPECT_EQ(std::ranges::distance(decoded_), 100);
    }
  }
}

}  // namespace
}  // namespace rocprofd::capture
