// An input is a kind, a record count and a payload. The payload is decoded as columns, and is also
// taken for records, which must come back unchanged.

#include "base/fuzzing.h"
#include "capture/column_codec.h"
#include "capture/test_records.h"

namespace rocprofd::fuzzing {
namespace {

using capture::RecordList;
using capture::Schema;

// The codec is reused as in the product, so that state which one input leaves behind is found.
capture::ColumnEncoder g_encoder;
capture::ColumnDecoder g_decoder;

void CheckRoundTrip(const Schema& schema, const RecordList& records) {
  if (records.empty()) return;
  std::string payload;
  g_encoder.Encode(schema, records, payload);
  RecordList decoded;
  Check(g_decoder.Decode(schema, records.count(), payload, decoded));
  Check(capture::BytesIn(decoded) == capture::BytesIn(records));
}

}  // namespace

std::vector<std::string> Seeds() {
  std::vector<std::string> seeds;
  for (const Schema& schema : capture::AllSchemas()) {
    const uint8_t count = schema.fields.empty() ? 40 : 3;  // Longer columns are compressed.
    g_encoder.Encode(schema, capture::SampleRecords(schema, 1'000'000, count),
                     seeds.emplace_back(BytesOf(static_cast<uint8_t>(schema.kind), count)));
  }
  return seeds;
}

void Run(std::string_view input) {
  const Schema* schema = capture::FindSchema(Take<uint8_t>(input));
  const size_t count = Take<uint8_t>(input);
  if (schema == nullptr) return;
  CheckRoundTrip(*schema, capture::RecordsIn(*schema, input));

  const absl::StatusOr<capture::TimeSpan> span = g_decoder.DecodeSpan(*schema, count, input);
  RecordList records;
  if (!g_decoder.Decode(*schema, count, input, records).ok()) return;
  Check(span.status());
  Check(records.count() == count);
  for (const rocprofd_record_t& record : records) {
    Check(span->first_ns <= capture::BeganAt(record) && record.end_ns <= span->last_ns);
  }
  CheckRoundTrip(*schema, records);
}

}  // namespace rocprofd::fuzzing
