#include "daemon/sources/counters/counter_catalogs.h"

#include <fmt/core.h>
#include <google/protobuf/util/message_differencer.h>

#include <algorithm>
#include <set>

#include "base/files.h"
#include "base/text.h"
#include "counters/blocks.h"
#include "counters/plan.h"
#include "daemon/host/topology.h"
#include "daemon/runtime/log.h"

namespace rocprofd::daemon {
namespace {

using google::protobuf::util::MessageDifferencer;
using Settings = abi::CounterSettings;

// aqlprofile would put both accumulators after the event, and the second would sum up the first.
bool AccumulatesAnEventTwice(const Settings::Group& group) {
  std::set<uint16_t> accumulated;
  return std::ranges::any_of(group.used(), [&](const Settings::Event& event) {
    return event.flags != 0 && !accumulated.insert(event.id).second;
  });
}

absl::StatusOr<Settings> SettingsOf(const v1::CounterPlan& plan, const v1::Gpu& gpu,
                                    uint32_t turn_length) {
  const auto property = [&](const char* name) -> uint32_t {
    return std::max<uint64_t>(counters::PropertyOf(gpu, name), 1);
  };
  Settings settings{.xccs = property("num_xcc"),
                    .engines = property("array_count") / property("simd_arrays_per_engine"),
                    .compute_units = gpu.compute_units(),
                    .arrays_per_engine = property("simd_arrays_per_engine"),
                    .turn_length = turn_length};
  absl::Status too_large = absl::InvalidArgumentError("that is too many counters");
  if (std::cmp_greater(plan.groups_size(), Settings::kMaxGroups)) return too_large;
  for (const v1::CounterGroup& planned : plan.groups()) {
    if (std::cmp_greater(planned.counters_size(), Settings::kMaxEvents)) return too_large;
    Settings::Group& group = settings.groups[settings.group_count++];
    for (const uint32_t index : planned.counters()) {
      const v1::CounterDefinition& counter = plan.definitions(static_cast<int>(index));
      group.events[group.event_count++] = {
          .block = static_cast<uint16_t>(counters::FindBlock(counter.block())->id),
          .id = static_cast<uint16_t>(counter.event()),
          .flags = static_cast<uint16_t>(counter.accumulation()),
          .instances = static_cast<uint16_t>(counter.dimensions(1).extent()),
          .engines = static_cast<uint16_t>(counter.dimensions(2).extent())};
    }
    if (settings.ValuesOf(group) > Settings::kMaxValues) return too_large;
    if (AccumulatesAnEventTwice(group)) {
      return absl::InvalidArgumentError(
          "one pass cannot accumulate a level at both resolutions; choose one");
    }
  }
  if (settings.group_count == 0) return absl::InvalidArgumentError("that needs no counter");
  return settings;
}

}  // namespace

const CounterCatalogs::Loaded& CounterCatalogs::Of(const std::string& architecture) {
  const std::lock_guard lock(mutex_);
  const auto [entry, is_new] = by_architecture_.try_emplace(architecture);
  Loaded& loaded = entry->second;
  if (!is_new) return loaded;
  loaded.catalog = counters::Catalog::BuiltIn(architecture);
  if (loaded.catalog.ok()) loaded.file = file_.empty() ? counters::FindRocmDefinitions() : file_;
  if (loaded.file.empty()) return loaded;
  const absl::StatusOr<std::string> text =
      ReadFile(loaded.file, counters::kMaxDefinitionsFileBytes);
  loaded.file_error = text.ok()
                          ? WithContext(loaded.catalog->AddRocmDefinitions(*text), loaded.file)
                          : text.status();
  if (!loaded.file_error.ok()) {
    LogWarning("has only its own definitions of counters: " + MessageOf(loaded.file_error));
  }
  return loaded;
}

absl::StatusOr<std::shared_ptr<const CountingPlan>> CounterCatalogs::Plan(
    const v1::Gpu& gpu, const v1::Counting& counting) {
  const auto make = [&]() -> absl::StatusOr<CountingPlan> {
    const Loaded& loaded = Of(gpu.architecture());
    RETURN_IF_ERROR(loaded.catalog.status());
    CountingPlan made;
    ASSIGN_OR_RETURN(made.plan, counters::MakePlan(*loaded.catalog, gpu, counting.request()));
    ASSIGN_OR_RETURN(made.settings, SettingsOf(made.plan, gpu, counting.turn_length()));
    return made;
  };
  absl::StatusOr<CountingPlan> made = make();
  RETURN_IF_ERROR(WithContext(made.status(), fmt::format("GPU {}", gpu.index())));
  return std::make_shared<const CountingPlan>(*std::move(made));
}

absl::StatusOr<v1::ListCountersResponse> CounterCatalogs::List(
    const v1::ListCountersRequest& request, const v1::Node& node) {
  if (node.gpus().empty()) {
    return absl::FailedPreconditionError("this node has no GPU: " + node.no_gpu_reason());
  }
  std::set<uint32_t> named;
  for (const std::string& name : request.gpus()) {
    ASSIGN_OR_RETURN(const v1::Gpu* gpu, FindGpu(node, name));
    named.insert(gpu->gpu_id());
  }
  v1::ListCountersResponse response;
  std::map<std::pair<std::string, uint32_t>, v1::CounterList*> by_model;
  for (const v1::Gpu& gpu : node.gpus()) {
    if (!named.empty() && !named.contains(gpu.gpu_id())) continue;
    v1::CounterList*& list = by_model[{gpu.architecture(), gpu.compute_units()}];
    if (list == nullptr) {
      const Loaded& loaded = Of(gpu.architecture());
      list = response.add_lists();
      list->set_architecture(gpu.architecture());
      list->set_definitions_file(ValidUtf8(loaded.file));
      list->set_problem(
          ValidUtf8(MessageOf(loaded.catalog.ok() ? loaded.file_error : loaded.catalog.status())));
      if (loaded.catalog.ok()) {
        for (v1::CounterDefinition& definition : counters::ListDefinitions(*loaded.catalog, gpu)) {
          *list->add_definitions() = std::move(definition);
        }
      }
    }
    list->add_gpu_indices(gpu.index());
  }
  return response;
}

void AddToAccount(const v1::CounterPlan& plan, uint32_t gpu_id, v1::CountingAccount& account) {
  MessageDifferencer differencer;
  differencer.IgnoreField(
      v1::CounterPlan::descriptor()->FindFieldByNumber(v1::CounterPlan::kGpuIdsFieldNumber));
  for (v1::CounterPlan& earlier : *account.mutable_plans()) {
    if (differencer.Compare(earlier, plan)) return earlier.add_gpu_ids(gpu_id);
  }
  (*account.add_plans() = plan).add_gpu_ids(gpu_id);
}

}  // namespace rocprofd::daemon
