// write_capture FILE: makes a capture with exactly the contents that a test describes.
//
// Each line of the input is one block: {"type": N, "process": KEY, ...} with either a "message", in
// protobuf's JSON, or "records", whose fields have their C names and whose "data" is hexadecimal.

#include <absl/strings/escaping.h>
#include <google/protobuf/util/json_util.h>

#include <fstream>
#include <iostream>
#include <nlohmann/json.hpp>

#include "capture/block.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::capture {
namespace {

using Json = nlohmann::json;

template <typename Message>
std::string MessageBlock(const Json& block) {
  Message message;
  const auto parsed =
      google::protobuf::util::JsonStringToMessage(block.at("message").dump(), &message);
  if (!parsed.ok()) throw std::invalid_argument(parsed.ToString());
  return MakeMessageBlock(block.at("type"), block.at("process"), message);
}

void AddRecord(const Schema& schema, const Json& fields, RecordList& records) {
  const std::string data = absl::HexStringToBytes(fields.value("data", ""));
  rocprofd_record_t& record = records.AppendBlank(schema.kind, schema.size, data.size());
  auto value_of = [&](const char* name) { return fields.value(name, uint64_t{0}); };
  record.thread_id = value_of("thread_id");
  record.operation = value_of("operation");
  record.status = value_of("status");
  record.start_ns = value_of("start_ns");
  record.end_ns = value_of("end_ns");
  record.correlation_id = value_of("correlation_id");
  auto* bytes = reinterpret_cast<char*>(&record);
  for (const Field& field : schema.fields) {
    field.Write(field.type == FieldType::kReal
                    ? std::bit_cast<uint64_t>(fields.value(field.name, 0.0))
                    : value_of(field.name),
                record);
  }
  data.copy(bytes + schema.size, data.size());
}

std::string BlockOf(const Json& block, ColumnEncoder& encoder) {
  const uint16_t type = block.at("type");
  if (type == kStartBlock) return MessageBlock<v1::CaptureStart>(block);
  if (type == kProcessBlock) return MessageBlock<v1::Process>(block);
  if (type == kEndBlock) return MessageBlock<v1::Session>(block);
  const Schema* schema = FindSchema(type);
  if (schema == nullptr) throw std::invalid_argument("an unknown type of block");
  RecordList records;
  for (const Json& fields : block.at("records")) AddRecord(*schema, fields, records);
  return MakeRecordBlock(encoder, *schema, block.at("process"), records);
}

void WriteCapture(const char* path) {
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(path, std::ios::binary);
  file << FileHeader();
  ColumnEncoder encoder;
  for (std::string line; std::getline(std::cin, line);) file << BlockOf(Json::parse(line), encoder);
  file.close();
}

}  // namespace
}  // namespace rocprofd::capture

int main(int argc, char** argv) {
  try {
    if (argc != 2) throw std::invalid_argument("usage: write_capture FILE < BLOCKS");
    std::ios::sync_with_stdio(false);
    rocprofd::capture::WriteCapture(argv[1]);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "write_capture: " << error.what() << "\n";
    return 1;
  }
}
