#include "client/analysis/gap_causes.h"

#include <algorithm>
#include <map>

namespace rocprofd::analysis {
namespace {

// The kinds are in order from the user's own markers down to what the runtime did.
constexpr rocprofd_kind_t kKinds[] = {ROCPROFD_KIND_MARKER, ROCPROFD_KIND_HIP_CALL,
                                      ROCPROFD_KIND_HSA_CALL, ROCPROFD_KIND_MEMORY_COPY};

// What covers less than a tenth of a gap does not explain it.
constexpr uint64_t kLeastShareDivisor = 10;

// The events of one name that overlap a gap.
struct Candidate {
  uint64_t overlap_ns = 0;
  uint64_t duration_ns = 0;
};
using Candidates = std::map<NameId, Candidate>;

bool CanExplain(const Gap& gap, const Process& process, const rocprofd_record_t& record) {
  return &process == gap.process && IsTimed(record) &&
         (record.thread_id == gap.thread_id || record.kind == ROCPROFD_KIND_MEMORY_COPY ||
          IsMarker(record, ROCPROFD_MARKER_PROCESS_RANGE));
}

// An outer range covers every gap and explains none, so the best is the shortest that covers half.
Candidates::const_iterator Best(const Candidates& candidates, uint64_t gap_ns) {
  return std::ranges::min_element(candidates, {}, [&](const Candidates::value_type& entry) {
    const Candidate& candidate = entry.second;
    const uint64_t half_ns = gap_ns / 2;
    return std::pair(half_ns - std::min(half_ns, candidate.overlap_ns), candidate.duration_ns);
  });
}

}  // namespace

absl::Status ExplainGaps(CaptureView& view, const CodeLoads& loads, std::vector<Gap>& gaps) {
  if (gaps.empty()) return absl::OkStatus();
  std::vector<TimeSpan> times(gaps.size());
  std::ranges::transform(gaps, times.begin(), &Gap::span);
  Scope scope{.kinds = 0, .times = times, .details = capture::Details::kSkip};
  for (const rocprofd_kind_t kind : kKinds) scope.kinds |= abi::KindBit(kind);

  std::vector<std::map<unsigned, Candidates>> found(gaps.size());
  RETURN_IF_ERROR(view.ForEach(scope, [&](const Process& process, const rocprofd_record_t& record) {
    for (size_t i = 0; i < gaps.size(); ++i) {
      const TimeSpan overlap = times[i].Overlap({record.start_ns, record.end_ns});
      if (overlap.length_ns() == 0 || !CanExplain(gaps[i], process, record)) continue;
      Candidate& candidate = found[i][record.kind][view.names().IdOf(process, record)];
      candidate.overlap_ns += overlap.length_ns();
      candidate.duration_ns += DurationOf(record);
    }
    return absl::OkStatus();
  }));

  for (size_t i = 0; i < gaps.size(); ++i) {
    const uint64_t gap_ns = times[i].length_ns();
    for (const rocprofd_kind_t kind : kKinds) {
      if (found[i][kind].empty()) continue;
      const auto& [name, best] = *Best(found[i][kind], gap_ns);
      if (best.overlap_ns < gap_ns / kLeastShareDivisor) continue;
      gaps[i].host.push_back({kind, name, std::min(best.overlap_ns, gap_ns)});
    }
    IdleCauses causes(view, loads);
    causes.Add(
        {times[i], gaps[i].process, gaps[i].gpu->gpu_id(), gaps[i].thread_id, gaps[i].submit_ns});
    ASSIGN_OR_RETURN(gaps[i].causes, std::move(causes).Finish());
  }
  return absl::OkStatus();
}

}  // namespace rocprofd::analysis
