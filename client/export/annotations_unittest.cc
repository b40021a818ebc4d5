#include "client/export/annotations.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "client/export/rocprofv3_terms.h"

namespace rocprofd::exporters {
namespace {

struct Printed final : Annotations {
  void Add(std::string_view name, uint64_t number) override { Add(name, std::to_string(number)); }
  void Add(std::string_view name, std::string_view value) override {
    text += fmt::format("{}={} ", name, value);
  }
  void AddReal(std::string_view name, double number) override {
    Add(name, fmt::format("{:.2f}", number));
  }

  std::string text;
};

TEST(AnnotateFields, GivesEachFieldOfARowAsItsType) {
  struct Reading {
    rocprofd_record_t record;
    uint32_t sensor;
    double watts;
  };
  const capture::Field fields[] = {{"sensor", offsetof(Reading, sensor), sizeof(uint32_t)},
                                   {.name = "watts",
                                    .offset = offsetof(Reading, watts),
                                    .width = sizeof(double),
                                    .type = capture::FieldType::kReal}};
  const Reading reading{.sensor = 7, .watts = 312.25};
  Printed printed;
  capture::Schema schema = *capture::FindSchema(ROCPROFD_KIND_MARKER);
  schema.fields = fields;
  AnnotateFields(schema, reading.record, printed);
  EXPECT_EQ(printed.text, "sensor=7 watts=312.25 ");
}

TEST(TermsOf, MakesThemFromTheRowOfAKindThatRocprofv3Lacks) {
  EXPECT_EQ(TermsOf(ROCPROFD_KIND_SHADER_DATA).term, "THREAD_TRACE_CHUNK");
  EXPECT_EQ(TermsOf(ROCPROFD_KIND_SHADER_DATA).stem, "thread_trace_chunk");
}

TEST(TruncatedName, KeepsOnlyTheFunctionsOwnName) {
  EXPECT_EQ(TruncatedName("void blas::gemm<a::b, 16>(float*)"), "gemm");
  EXPECT_EQ(TruncatedName("void at::(anonymous namespace)::fill(int)"), "fill");
  EXPECT_EQ(TruncatedName("Cijk_Alik"), "Cijk_Alik");
  EXPECT_EQ(TruncatedName("(unknown kernel)"), "(unknown kernel)");
}

}  // namespace
}  // namespace rocprofd::exporters
