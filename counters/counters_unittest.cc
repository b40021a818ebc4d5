#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <numeric>

#include "counters/blocks.h"
#include "counters/plan.h"

namespace rocprofd::counters {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// An MI250X's die, an MI300X or an MI350X.
v1::Gpu GpuOf(const std::string& architecture) {
  const bool has_xccs = architecture != "gfx90a";
  v1::Gpu gpu;
  gpu.set_architecture(architecture);
  gpu.set_compute_units(!has_xccs ? 110 : architecture == "gfx942" ? 304 : 256);
  auto& properties = *gpu.mutable_properties();
  properties["num_xcc"] = has_xccs ? 8 : 1;
  properties["array_count"] = has_xccs ? 32 : 8;
  properties["simd_arrays_per_engine"] = 1;
  properties["simd_per_cu"] = 4;
  properties["simd_count"] = 4 * gpu.compute_units();
  properties["wave_front_size"] = 64;
  return gpu;
}

v1::CounterRequest RequestOf(const std::vector<std::string>& names) {
  v1::CounterRequest request;
  for (const std::string& name : names) {
    const size_t equals = name.find('=');
    request.add_names(name.substr(0, equals));
    if (equals == name.npos) continue;
    v1::CounterDefinition& own = *request.add_definitions();
    own.set_name(name.substr(0, equals));
    own.set_formula(name.substr(equals + 1));
  }
  return request;
}

absl::StatusOr<v1::CounterPlan> PlanOf(const v1::CounterRequest& request,
                                       const std::string& architecture = "gfx942") {
  return MakePlan(Catalog::BuiltIn(architecture).value(), GpuOf(architecture), request);
}

std::string ErrorOf(const std::vector<std::string>& names,
                    const std::string& architecture = "gfx942") {
  const absl::Status status = PlanOf(RequestOf(names), architecture).status();
  EXPECT_TRUE(absl::IsInvalidArgument(status)) << status;
  return MessageOf(status);
}

// Each counter's values are 1, 2, 3 and so on.
std::optional<double> ValueOf(const std::string& formula) {
  const Evaluator evaluator =
      Evaluator::Create(PlanOf(RequestOf({"X=" + formula, "SQ_WAVES"})).value()).value();
  std::vector<double> values(1000);
  std::iota(values.begin(), values.end(), 1);
  return evaluator.Evaluate(*evaluator.IndexOf("X"), [&](uint32_t counter) {
    return std::span<const double>(values).first(ValueCount(evaluator.DefinitionAt(counter)));
  });
}

TEST(Formula, HasTheUsualPrecedenceAndGoesToTheLeft) {
  EXPECT_EQ(ValueOf("1 + 2*3 - 8/4/2"), 6);
  EXPECT_EQ(ValueOf("(1+2) * -(3 - 1 - 4)"), 6);
  EXPECT_EQ(ValueOf("0.5*1e2 + CU_NUM + num_xcc"), 362);
}

TEST(Formula, ReducesAndSelectsDimensions) {
  // SQ has 8 XCCs of 4 engines, and TCC 8 XCCs of 16 instances.
  EXPECT_EQ(ValueOf("SQ_WAVES"), 528);
  EXPECT_EQ(ValueOf("SQ_WAVES_avr + 100*SQ_WAVES_min + 1000*SQ_WAVES_max"), 32116.5);
  EXPECT_EQ(ValueOf("reduce(reduce(SQ_WAVES, sum, [DIMENSION_SHADER_ENGINE]), max)"), 122);
  EXPECT_EQ(ValueOf("reduce(SQ_WAVES, min, [DIMENSION_XCC, DIMENSION_WGP])"), 10);
  EXPECT_EQ(ValueOf("select(TCC_HIT, [DIMENSION_XCC=[2], DIMENSION_INSTANCE=[5]])"), 38);
  EXPECT_EQ(ValueOf("reduce(SQ_WAVES - GRBM_COUNT, max)"), 24);
}

TEST(Formula, KeepsTheOrderOfANumberAndAnArray) {
  EXPECT_EQ(ValueOf("reduce(100 - GRBM_COUNT, min)"), 92);
  EXPECT_EQ(ValueOf("reduce(16 / GRBM_COUNT, min)"), 2);
}

TEST(Formula, HasNoValueIfItDividesByZero) {
  EXPECT_EQ(ValueOf("1/(1/0)"), std::nullopt);
  EXPECT_EQ(ValueOf("reduce(1/(GRBM_COUNT - 3), max)"), std::nullopt);
}

TEST(Formula, SaysWhatIsWrongWithIt) {
  EXPECT_EQ(ErrorOf({"X=1 + * 2"}), "X: expected a name or a number at column 5 of the formula");
  EXPECT_THAT(ErrorOf({"X=(SQ_WAVES"}), HasSubstr("expected ')' at the end"));
  EXPECT_THAT(ErrorOf({"X=reduce(SQ_WAVES, mean)"}), HasSubstr("avr, min or max at column 18"));
  EXPECT_THAT(ErrorOf({"X=" + std::string(4000, '(')}), HasSubstr("fewer brackets"));
  EXPECT_THAT(ErrorOf({"X=Y+1", "Y=2*X"}), HasSubstr("X is defined by itself"));
  EXPECT_THAT(ErrorOf({"X=SQ_WAVES/TCC_HIT"}), HasSubstr("different dimensions"));
  EXPECT_THAT(ErrorOf({"X=select(TCC_HIT,[XCC=[8]])"}), HasSubstr("whose last is 7"));
  EXPECT_THAT(ErrorOf({"X=accumulate(TCC_HIT,LOW_RES)"}), HasSubstr("of the block SQ"));
  EXPECT_THAT(ErrorOf({"X=sq_waves"}), HasSubstr("write sq_waves as SQ_WAVES"));
}

TEST(Formula, ThatDoublesItsWorkAtEachLevelIsComputedOnce) {
  std::vector<std::string> names = {"M0=SQ_WAVES_max"};
  for (int i = 1; i < 30; ++i) {
    names.push_back(fmt::format("M{0}=M{1}+M{1}", i, i - 1));
  }
  const Evaluator evaluator = Evaluator::Create(PlanOf(RequestOf(names)).value()).value();
  const std::vector<double> ones(32, 1);
  EXPECT_EQ(
      evaluator.Evaluate(*evaluator.IndexOf("M29"), [&](uint32_t) { return std::span(ones); }),
      1 << 29);
}

TEST(Catalog, TakesAnyCaseThatLeavesNoDoubtAndSuggestsNames) {
  EXPECT_THAT(PlanOf(RequestOf({"sq_waves", "tcc_hit_SUM", "LdsBankConflict"}))->names(),
              ElementsAre("SQ_WAVES", "TCC_HIT_sum", "LdsBankConflict"));
  EXPECT_THAT(ErrorOf({"ldsbankconflict"}), HasSubstr("LDSBankConflict or LdsBankConflict?"));
  EXPECT_THAT(ErrorOf({"SQ_WAVSE"}), HasSubstr("did you mean SQ_WAVES?"));
  EXPECT_THAT(ErrorOf({"TCC_EA0_RDREQ_sum"}, "gfx90a"),
              HasSubstr("though gfx942 has; did you mean TCC_EA_RDREQ_sum?"));
  EXPECT_THAT(ErrorOf({"nonsense"}), HasSubstr("`rocprofctl counters` lists them"));
  EXPECT_THAT(ErrorOf({"CU_NUM"}), HasSubstr("no hardware counter"));
  EXPECT_THAT(MessageOf(Catalog::BuiltIn("gfx1100").status()), HasSubstr("this GPU is gfx1100"));
}

TEST(Catalog, CanCountAllOfItsOwnDefinitions) {
  for (const std::string_view architecture : kArchitectures) {
    const Catalog catalog = Catalog::BuiltIn(architecture).value();
    // The two accumulators are not listed, since they mean nothing alone.
    EXPECT_EQ(ListDefinitions(catalog, GpuOf(std::string(architecture))).size(),
              catalog.definitions().size() - 2);
  }
}

TEST(Catalog, AddsWhatItLacksFromEitherFormOfRocmsFile) {
  for (const char* yaml : {R"(
schema-version: 1
NEW: {description: A test, architectures: {gfx942/gfx941: {block: TCC, event: 7}}}
Twice: {architectures: {gfx942: {expression: 2*NEW_sum}, gfx90a: {expression: "1"}}}
FETCH_SIZE: {architectures: {gfx942: {expression: NEW}}}
ODD: {architectures: {gfx942: {block: UMC, event: 1}}}
)",
                           R"(
rocprofiler-sdk:
  counters-schema-version: 1
  counters:
  - {name: Twice, definitions: [{architectures: [gfx942], expression: 2*NEW_sum},
                                {architectures: [gfx90a], expression: "1"}]}
  - {name: NEW, description: A test, definitions: [{architectures: [gfx942], block: TCC, event: 7}]}
  - {name: FETCH_SIZE, definitions: [{architectures: [gfx942], expression: NEW}]}
)"}) {
    Catalog catalog = Catalog::BuiltIn("gfx942").value();
    ASSERT_TRUE(catalog.AddRocmDefinitions(yaml).ok());
    EXPECT_EQ(catalog.Find("Twice")->formula(), "2*NEW_sum");
    EXPECT_EQ(catalog.Find("NEW")->event(), 7u);
    EXPECT_EQ(catalog.Find("NEW")->description(), "A test");
    EXPECT_EQ(catalog.Find("FETCH_SIZE")->formula(), "HBM_READ_BYTES/1024");
    EXPECT_FALSE(catalog.Find("ODD").ok());
  }
  EXPECT_EQ(MessageOf(ParseDefinitions("\nA: {architectures: {gfx942: {block: SQ}}}").status()),
            "line 2: expected 'event'");
}

TEST(Plan, HasTheDimensionsThatAqlprofileReads) {
  const std::map<std::string, std::vector<uint64_t>> expected = {
      {"gfx90a", {1, 8, 120, 32}}, {"gfx942", {8, 32, 352, 128}}, {"gfx950", {8, 32, 288, 128}}};
  for (const auto& [architecture, counts] : expected) {
    const v1::CounterPlan plan =
        PlanOf(RequestOf({"GRBM_COUNT", "SQ_WAVES", "TA_TA_BUSY", "TCC_HIT"}), architecture)
            .value();
    std::vector<uint64_t> found;
    std::ranges::transform(plan.definitions(), std::back_inserter(found), ValueCount);
    EXPECT_EQ(found, counts) << architecture;
  }
}

TEST(Plan, TakesASecondPassOnlyWhereABlockIsFull) {
  const v1::CounterRequest traffic = RequestOf({"FETCH_SIZE", "WRITE_SIZE"});
  EXPECT_EQ(PlanOf(traffic, "gfx90a")->groups_size(), 1);
  EXPECT_EQ(PlanOf(traffic, "gfx942")->groups_size(), 2);
  // Each of these takes two of SQ's eight counters for its level, and one more.
  EXPECT_EQ(PlanOf(RequestOf({"VmemLatency", "SmemLatency"}))->groups_size(), 1);
  EXPECT_EQ(PlanOf(RequestOf({"VmemLatency", "SmemLatency", "LdsLatency"}))->groups_size(), 2);
}

TEST(Plan, TiesAnAccumulatorToTheCounterBeforeIt) {
  EXPECT_THAT(PlanOf(RequestOf({"SQ_LEVEL_WAVES", "SQ_ACCUM_PREV_HIRES"}))->names(),
              ElementsAre("SQ_LEVEL_WAVES", "accumulate(SQ_LEVEL_WAVES,HIGH_RES)"));
  EXPECT_THAT(ErrorOf({"TCC_HIT", "SQ_ACCUM_PREV"}), HasSubstr("must follow a raw counter"));
}

TEST(Plan, KeepsTheGroupsThatAreAskedFor) {
  v1::CounterRequest request = RequestOf({"GRBM_COUNT"});
  request.add_groups()->add_names("SQ_WAVES");
  request.add_groups()->add_names("SQ_INSTS");
  const v1::CounterPlan plan = PlanOf(request).value();
  ASSERT_EQ(plan.groups_size(), 2);
  EXPECT_THAT(plan.groups(0).counters(), ElementsAre(0, 2));
  EXPECT_THAT(plan.groups(1).counters(), ElementsAre(1));
}

TEST(Plan, OfTheRooflineHasThreePassesAndSplitsOnlyWhatCannotFit) {
  v1::CounterRequest request;
  request.set_roofline(true);
  for (const std::string_view architecture : kArchitectures) {
    const Evaluator evaluator =
        Evaluator::Create(PlanOf(request, std::string(architecture)).value()).value();
    EXPECT_EQ(evaluator.plan().groups_size(), 3) << architecture;
    std::vector<std::string> mixed, expected = {"FLOPS", "FLOPS_VALU", "HBM_BYTES", "L1CacheHit"};
    if (architecture == "gfx90a") std::erase(expected, "HBM_BYTES");
    for (const std::string& name : evaluator.plan().names()) {
      if (evaluator.MixesPasses(*evaluator.IndexOf(name))) mixed.push_back(name);
    }
    EXPECT_EQ(mixed, expected) << architecture;
    EXPECT_TRUE(evaluator.IsTotal(*evaluator.IndexOf("FLOPS")));
    EXPECT_FALSE(evaluator.IsTotal(*evaluator.IndexOf("OccupancyPercent")));
  }
}

TEST(Plan, RefusesAnEventThatWouldSetOtherBitsOfTheRegister) {
  v1::CounterRequest request = RequestOf({"MINE"});
  v1::CounterDefinition& own = *request.add_definitions();
  own.set_name("MINE");
  own.set_block("SQ");
  own.set_event(5000);
  EXPECT_EQ(MessageOf(PlanOf(request).status()), "MINE: the events of SQ end at 511");
}

}  // namespace
}  // namespace rocprofd::counters
