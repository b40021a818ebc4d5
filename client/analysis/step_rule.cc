#include "client/analysis/step_rule.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.h"
#include "client/analysis/name_parts.h"

namespace rocprofd::analysis {
namespace {

constexpr size_t kSampleDispatches = 1 << 18;
constexpr size_t kMaxSampleRecords = 1 << 19;
constexpr size_t kMaxPatterns = 2000;

// The markers whose texts differ only in their numbers.
struct Markers {
  std::vector<TimeSpan> spans;  // Those that overlap no earlier one.
  size_t count = 0;
  bool is_wanted = false;
};

struct Sample {
  std::vector<Launch> launches;
  std::vector<uint64_t> submit_ns;  // Of each launch.
  // By pattern, and by whether they are mere marks.
  std::map<std::pair<std::string, bool>, Markers> markers;
  std::vector<uint32_t> graphs;  // The graph's id for each launch of a graph.
  size_t kernels_in_graphs = 0;
};

bool Matches(std::string_view text, const RE2& regex) {
  return RE2::PartialMatch(ValidUtf8(text), regex);
}

void AddMarker(const rocprofd_record_t& marker, const RE2* wanted, Sample& sample) {
  const std::pair key(WithoutNumbers(abi::DataOf(marker)), IsMarker(marker, ROCPROFD_MARKER_MARK));
  if (sample.markers.size() == kMaxPatterns && !sample.markers.contains(key)) return;
  Markers& markers = sample.markers[key];
  ++markers.count;
  markers.is_wanted = markers.is_wanted || (wanted && Matches(abi::DataOf(marker), *wanted));
  if (markers.spans.empty() || marker.start_ns >= markers.spans.back().last_ns) {
    markers.spans.push_back({marker.start_ns, marker.end_ns});
  }
}

absl::StatusOr<Sample> TakeSample(CaptureView& view, const Process& process, const RE2* wanted) {
  // A process that has few dispatches is taken whole, with the markers from before the first.
  const TimeSpan time{view.StartOfLast(process, ROCPROFD_KIND_KERNEL_DISPATCH, kSampleDispatches),
                      UINT64_MAX};
  Sample sample;
  LaunchSequence sequence;
  size_t records = 0;
  const absl::Status status = view.ForEachInOrder(
      {.kinds = abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH) | abi::KindBit(ROCPROFD_KIND_MARKER),
       .process = &process,
       .times = {&time, 1}},
      [&](const Process&, const rocprofd_record_t& record) {
        if (BeganAt(record) < time.first_ns) return absl::OkStatus();
        if (record.kind == ROCPROFD_KIND_MARKER) {
          AddMarker(record, wanted, sample);
        } else {
          const auto& dispatch = abi::As<rocprofd_dispatch_t>(record);
          sample.launches.push_back(sequence.Next(dispatch, view.names().IdOf(process, record)));
          sample.submit_ns.push_back(BeganAt(record));
          sample.kernels_in_graphs += dispatch.graph_id != 0;
          if (sequence.BeginsGraph(dispatch)) sample.graphs.push_back(dispatch.graph_id);
        }
        return ++records == kMaxSampleRecords ? absl::CancelledError() : absl::OkStatus();
      });
  if (!absl::IsCancelled(status)) RETURN_IF_ERROR(status);
  return sample;
}

size_t KernelsWithin(const Markers& ranges, const Sample& sample) {
  size_t kernels = 0;
  for (const TimeSpan& span : ranges.spans) {
    kernels += std::ranges::lower_bound(sample.submit_ns, std::max(span.first_ns, span.last_ns)) -
               std::ranges::lower_bound(sample.submit_ns, span.first_ns);
  }
  return kernels;
}

// Steps follow one another, and launch most kernels. Of such ranges, those that are named like
// steps come first, and then the outermost that recur often.
std::optional<StepRule> RuleFromMarkers(const Sample& sample) {
  static const RE2* const kStepWords = new RE2("(?i)step|iter|token|batch|decode([^r]|$)");
  const std::pair<std::string, bool>* best = nullptr;
  std::tuple<bool, bool, bool, int64_t, size_t> best_rank;
  for (const auto& [key, markers] : sample.markers) {
    const auto& [pattern, are_marks] = key;
    const bool is_named = Matches(pattern, *kStepWords);
    const size_t count = markers.spans.size();
    if (count + (is_named && !are_marks) < kLeastSteps || 10 * count < 9 * markers.count) continue;
    const size_t kernels = KernelsWithin(markers, sample);
    if (are_marks ? !is_named : 2 * kernels < sample.launches.size()) continue;
    const std::tuple rank(is_named, !are_marks, count >= kManySteps, -static_cast<int64_t>(count),
                          kernels);
    if (best != nullptr && rank <= best_rank) continue;
    best = &key;
    best_rank = rank;
  }
  if (best == nullptr) return std::nullopt;
  return StepRule{StepSource::kMarkers, best->first,
                  [key = *best](const rocprofd_record_t& marker) {
                    return IsMarker(marker, ROCPROFD_MARKER_MARK) == key.second &&
                           WithoutNumbers(abi::DataOf(marker)) == key.first;
                  }};
}

// A step may be several graphs in a fixed order, and the period of the kernels then finds it.
bool IsEachGraphAStep(const Sample& sample) {
  if (sample.graphs.size() < kLeastSteps || 2 * sample.kernels_in_graphs < sample.launches.size()) {
    return false;
  }
  absl::flat_hash_map<uint32_t, size_t> last_place;
  absl::flat_hash_map<size_t, size_t> count_by_distance;
  for (size_t i = 0; i < sample.graphs.size(); ++i) {
    const auto [last, is_new] = last_place.try_emplace(sample.graphs[i], i);
    const size_t distance = i - std::exchange(last->second, i);
    if (distance > 1 && 2 * ++count_by_distance[distance] > sample.graphs.size()) return false;
  }
  return true;
}

std::optional<StepRule> RuleFromRegex(const Sample& sample, const NameTable& names,
                                      const RE2& wanted) {
  for (const auto& [key, markers] : sample.markers) {
    if (!markers.is_wanted) continue;
    return StepRule{StepSource::kMarkers, key.first, [&wanted](const rocprofd_record_t& marker) {
                      return Matches(abi::DataOf(marker), wanted);
                    }};
  }
  std::function<bool(const Launch&, uint64_t)> matches =
      [&names, &wanted, verdicts = absl::flat_hash_map<NameId, bool>()](const Launch& launch,
                                                                        uint64_t) mutable {
        const auto [verdict, is_new] = verdicts.try_emplace(launch.name);
        if (is_new) verdict->second = Matches(names[launch.name], wanted);
        return verdict->second;
      };
  for (const Launch& launch : sample.launches) {
    if (matches(launch, 0)) return StepRule{StepSource::kKernel, names[launch.name], {}, matches};
  }
  return std::nullopt;
}

}  // namespace

std::string_view NameOf(StepSource source) {
  constexpr std::string_view kNames[] = {"markers", "graph_launches", "period", "kernel"};
  return kNames[static_cast<size_t>(source)];
}

Launch LaunchSequence::Next(const rocprofd_dispatch_t& dispatch, NameId name) {
  constexpr uint32_t kPrime = 0x01000193;
  const uint64_t now_ns = BeganAt(dispatch.work.record);
  const Launch launch{
      .name = name,
      .previous_name = std::exchange(name_, name),
      .shape = (dispatch.grid_x * kPrime + dispatch.grid_y) * kPrime + dispatch.grid_z,
      .found_gpu_idle = now_ns >= end_ns_,
      .since_previous_ns = now_ns - std::exchange(submit_ns_, now_ns)};
  end_ns_ = std::max(end_ns_, dispatch.work.record.end_ns);
  return launch;
}

bool LaunchSequence::BeginsGraph(const rocprofd_dispatch_t& dispatch) {
  if (dispatch.graph_id == 0) return false;
  const uint64_t launch = dispatch.work.hip_correlation_id;
  return std::exchange(last_launch_of_graph_[dispatch.graph_id], launch) != launch;
}

absl::StatusOr<std::optional<StepRule>> FindStepRule(CaptureView& view, const Process& process,
                                                     const RE2* wanted) {
  ASSIGN_OR_RETURN(const Sample sample, TakeSample(view, process, wanted));
  if (sample.launches.empty()) return std::nullopt;
  if (wanted != nullptr) return RuleFromRegex(sample, view.names(), *wanted);
  if (std::optional<StepRule> rule = RuleFromMarkers(sample)) return rule;
  if (IsEachGraphAStep(sample)) return StepRule{StepSource::kGraphs};
  const std::optional<Period> period = FindPeriod(sample.launches);
  if (!period) return std::nullopt;
  return StepRule{StepSource::kPeriod,
                  view.names()[period->example.name],
                  {},
                  [period = *period](const Launch& launch, uint64_t so_far) {
                    return period.BeginsStep(launch, so_far);
                  }};
}

}  // namespace rocprofd::analysis
