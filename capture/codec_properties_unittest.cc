#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "capture/block.h"
#include "capture/test_records.h"
#include "capture/varint.h"

namespace rocprofd::capture {
namespace {

// Of any number of bits, or the negative of such.
uint64_t AnyNumber() {
  const auto bits = *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<uint64_t>());
  const uint64_t magnitude = bits >> *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, 64));
  return *rc::gen::arbitrary<bool>() ? -magnitude : magnitude;
}

const Schema& AnySchema() {
  const size_t count = AllSchemas().size();
  return AllSchemas()[*rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, count))];
}

// Each word is a base, a slope, the start time and noise, or only some of these. So the columns
// call for all the codings.
RecordList AnyRecords(const Schema& schema) {
  const auto noise = *rc::gen::nonEmpty<std::vector<uint16_t>>();
  const auto text = *rc::gen::arbitrary<std::string>();
  constexpr size_t kStartWord = offsetof(rocprofd_record_t, start_ns) / 8;
  std::vector<std::vector<uint64_t>> rows(noise.size(), std::vector<uint64_t>(schema.size / 8));
  for (size_t word = 1; word < schema.size / 8; ++word) {
    const auto terms = *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0, 16));
    auto factor = [&](int term) { return terms & term ? AnyNumber() : 0; };
    const uint64_t base = factor(1), slope = factor(2), loudness = factor(4);
    for (size_t i = 0; i < rows.size(); ++i) {
      rows[i][word] =
          base + i * slope + noise[i] * loudness + (terms & 8 ? rows[i][kStartWord] : 0);
    }
  }
  std::string bytes;
  for (size_t i = 0; i < rows.size(); ++i) {
    const std::string data = text.substr(0, noise[i] % 32);
    rows[i][0] = data.size() << 8 * offsetof(rocprofd_record_t, data_size);
    bytes.append(reinterpret_cast<const char*>(rows[i].data()), schema.size).append(data);
    bytes.resize(abi::PaddedSize(bytes.size()));
  }
  return RecordsIn(schema, bytes);
}

std::string AnyBlock() {
  const Schema& schema = AnySchema();
  ColumnEncoder encoder;
  return MakeRecordBlock(encoder, schema, AnyNumber(), AnyRecords(schema));
}

size_t AnyPlaceIn(const std::string& bytes) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<size_t>(0, bytes.size()));
}

RC_GTEST_PROP(VarintProperty, AnyNumberComesBackAndNoPartOfItDoes, ()) {
  const uint64_t number = AnyNumber();
  char bytes[kMaxVarintBytes];
  std::string_view whole(bytes, PutVarint(ZigZag(number), bytes));
  std::string_view part = whole.substr(0, whole.size() - 1);
  uint64_t taken = 0;
  RC_ASSERT(!TakeVarint(part, taken));
  RC_ASSERT(TakeVarint(whole, taken) && whole.empty());
  RC_ASSERT(UnZigZag(taken) == number);
}

RC_GTEST_PROP(CodecProperty, BlocksComeBackWhateverPrecededThem, ()) {
  ColumnEncoder encoder;
  ColumnDecoder decoder;
  RecordList decoded;
  for (int block = 0; block < 3; ++block) {
    const Schema& schema = AnySchema();
    const RecordList records = AnyRecords(schema);
    std::string payload;
    encoder.Encode(schema, records, payload);
    RC_ASSERT(decoder.Decode(schema, records.count(), payload, decoded).ok());
    RC_ASSERT(std::string(BytesIn(decoded)) == std::string(BytesIn(records)));
  }
}

RC_GTEST_PROP(CodecProperty, TheSpanIsThatOfTheRecords, ()) {
  const Schema& schema = AnySchema();
  const RecordList records = AnyRecords(schema);
  TimeSpan expected;
  for (const rocprofd_record_t& record : records) {
    for (const uint64_t ns : {BeganAt(record), record.start_ns, record.end_ns})
      expected.Include(ns);
  }
  std::string payload;
  ColumnEncoder().Encode(schema, records, payload);
  const TimeSpan span = ColumnDecoder().DecodeSpan(schema, records.count(), payload).value();
  RC_ASSERT(span.first_ns == expected.first_ns);
  RC_ASSERT(span.last_ns == expected.last_ns);
}

RC_GTEST_PROP(BlockProperty, AnyFlippedBitAndAnyCutAreNoticed, ()) {
  auto is_taken = [](std::string_view bytes) { return TakeBlock(bytes).ok(); };
  std::string block = AnyBlock();
  RC_ASSERT(is_taken(block));
  RC_ASSERT(!is_taken(block.substr(0, AnyPlaceIn(block))));
  block[AnyPlaceIn(block)] ^= 1 << *rc::gen::inRange(0, 8);
  RC_ASSERT(!is_taken(block));
}

}  // namespace
}  // namespace rocprofd::capture
