// Holds each row against the rules that the code which reads rows relies on, and against proto/.

#include "capture/schema.h"

#include <gtest/gtest.h>

#include <cmath>
#include <utility>

#include "capture/column_codec.h"
#include "rocprofd/abi/functions.h"
#include "rocprofd/v1/records.pb.h"

namespace rocprofd::capture {
namespace {

using google::protobuf::FieldDescriptor;

constexpr int kFirstDetailsField = 100;

TEST(Schema, TimesAndGpusHaveTheirRoles) {
  for (const Schema& schema : AllSchemas()) {
    for (const Field& field : schema.fields) {
      const std::string_view name = field.name;
      EXPECT_EQ(name.ends_with("gpu_id"), field.role == Role::kGpu) << name;
      if (field.role == Role::kTime) {
        EXPECT_TRUE(name.ends_with("_ns") && field.width == sizeof(uint64_t)) << name;
      }
      EXPECT_EQ(field.role == Role::kParentCall, IsCall(field.parent_kind)) << name;
    }
    EXPECT_EQ(schema.shape == Shape::kName, !abi::IsEventKind(schema.kind)) << schema.plural;
    if (schema.scope == Scope::kDevice) {
      EXPECT_EQ(FieldsWithRole(schema.kind, Role::kGpu).size(), 1) << schema.plural;
    }
  }
}

TEST(Schema, EachKindAndFieldIsInTheProtos) {
  EXPECT_EQ(v1::Kind_descriptor()->value_count(), AllSchemas().size() + 1);
  for (const Schema& schema : AllSchemas()) {
    EXPECT_TRUE(v1::Kind_IsValid(schema.kind)) << schema.plural;
    if (schema.fields.empty()) continue;
    const FieldDescriptor* details =
        v1::Record::descriptor()->FindFieldByNumber(kFirstDetailsField + schema.kind);
    ASSERT_NE(details, nullptr) << schema.plural;
    for (const Field& field : schema.fields) {
      const FieldDescriptor* declared = details->message_type()->FindFieldByName(field.name);
      ASSERT_NE(declared, nullptr) << field.name;
      EXPECT_EQ(declared->type() == FieldDescriptor::TYPE_DOUBLE, field.type == FieldType::kReal);
    }
  }
}

TEST(Schema, EachFunctionBelongsToOneLibraryOfCalls) {
  for (const abi::Function& function : abi::kFunctions) {
    EXPECT_TRUE(IsCall(function.kind())) << function.name;
    EXPECT_EQ(function.name.starts_with("hip"), function.table() == abi::Table::kHip);
  }
  uint16_t last_id = 0;
  for (const abi::Library& library : abi::kLibraries) {
    EXPECT_GT(library.first_id, std::exchange(last_id, library.last_id));
  }
  EXPECT_EQ(abi::LibraryOf(last_id + 1).table, abi::Table::kUnknown);
}

TEST(Schema, RealValuesKeepEveryBit) {
  struct Reading {
    rocprofd_record_t record;
    double value;
  };
  static constexpr Field kValue[] = {
      {.name = "value", .offset = offsetof(Reading, value), .width = 8, .type = FieldType::kReal}};
  const Schema schema{.size = sizeof(Reading), .shape = Shape::kEvent, .fields = kValue};
  const double values[] = {0.1, -0.0, 1e300, -5e-324, std::nan(""), HUGE_VAL, 42};
  RecordList records, decoded;
  for (const double value : values) {
    kValue->Write(std::bit_cast<uint64_t>(value), records.AppendBlank(schema.kind, schema.size, 0));
  }
  std::string payload;
  ColumnEncoder().Encode(schema, records, payload);
  ASSERT_TRUE(ColumnDecoder().Decode(schema, std::size(values), payload, decoded).ok());
  const double* expected = values;
  for (const rocprofd_record_t& record : decoded) {
    EXPECT_EQ(std::bit_cast<uint64_t>(kValue->ReadReal(record)),
              std::bit_cast<uint64_t>(*expected++));
  }
  EXPECT_EQ(expected, std::end(values));
}

}  // namespace
}  // namespace rocprofd::capture
