#include "client/cli/captures/diff_json.h"

#include <fmt/core.h>

#include "base/text.h"
#include "client/cli/captures/counters_json.h"
#include "client/cli/json.h"

namespace rocprofd::cli {
namespace {

using analysis::CaptureView;

Json MomentsJson(const analysis::Moments& moments) {
  return {{"calls", moments.count()},
          {"total_ns", moments.total()},
          {"mean_ns", moments.mean()},
          {"stddev_ns", moments.standard_deviation()}};
}

Json GrowthJson(const analysis::GrowthTest& test) {
  constexpr const char* kVerdicts[] = {"grew", "shrank", "within_noise", "too_few_calls"};
  return {{"verdict", kVerdicts[static_cast<size_t>(test.verdict)]},
          {"growth", test.growth},
          {"noise", test.noise}};
}

Json ChangeJson(const analysis::Change& change) {
  Json json = {{"name", ValidUtf8(change.name)}, {"name_before", ValidUtf8(change.name_before)}};
  json.update(GrowthJson(change));
  json.update({{"before", MomentsJson(change.before)}, {"after", MomentsJson(change.after)}});
  return json;
}

Json TotalChangeJson(const analysis::TotalChange& total) {
  Json json = GrowthJson(total);
  json.update({{"before_ns", total.before_ns}, {"after_ns", total.after_ns}, {"work", total.work}});
  return json;
}

Json UnmatchedJson(const analysis::Total* kernel) {
  Json json = {{"name", ValidUtf8(kernel->name)}};
  json.update(MomentsJson(kernel->durations.moments()));
  return json;
}

Json SideJson(const CaptureView& view) {
  auto gpu_json = [](const v1::Gpu* gpu) -> Json {
    return {{"index", gpu->index()}, {"name", gpu->name()}};
  };
  return {{"gpus", ListOf(view.gpus(), gpu_json)},
          {"completeness", JsonOf(view.reader().session().completeness())}};
}

}  // namespace

void PrintDiffJson(const CaptureView& before, const CaptureView& after, const analysis::Diff& diff,
                   size_t regressions) {
  const Json json = {{"regressions", regressions},
                     {"total", TotalChangeJson(diff.total)},
                     {"kernels", ListOf(diff.kernels, ChangeJson)},
                     {"gaps", ListOf(diff.gaps, ChangeJson)},
                     {"counters", ListOf(diff.counts, CountsChangeJson)},
                     {"added", ListOf(diff.added, UnmatchedJson)},
                     {"removed", ListOf(diff.removed, UnmatchedJson)},
                     {"before", SideJson(before)},
                     {"after", SideJson(after)}};
  fmt::print("{}", Dump(json));
}

}  // namespace rocprofd::cli
