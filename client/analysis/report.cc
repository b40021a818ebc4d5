#include "client/analysis/report.h"

#include <algorithm>

#include "client/analysis/findings.h"
#include "client/analysis/gap_causes.h"
#include "client/analysis/gpu_activity.h"
#include "client/analysis/range_attribution.h"
#include "client/analysis/rank_comparison.h"

namespace rocprofd::analysis {
namespace {

// The other kinds are only added up, which needs no order.
constexpr abi::KindSet kOrderedKinds =
    abi::KindBit(ROCPROFD_KIND_KERNEL_DISPATCH) | abi::KindBit(ROCPROFD_KIND_MARKER);
constexpr abi::KindSet kShaderData = abi::KindBit(ROCPROFD_KIND_SHADER_DATA);
constexpr uint16_t kHipErrorOutOfMemory = 2;

std::string_view WhyUntraced(uint16_t queue_status) {
  if (queue_status == ROCPROFD_QUEUE_UNTRACED_COOPERATIVE) return "cooperative";
  return queue_status == ROCPROFD_QUEUE_UNTRACED_SDMA ? "sdma" : "refused";
}

class ReportBuilder {
 public:
  ReportBuilder(CaptureView& view, const ReportOptions& options, CodeLoads loads)
      : view_(view),
        loads_(std::move(loads)),
        report_{.options = options, .session = FindSessionSpan(view)},
        activity_(view, loads_, report_),
        comparison_(view),
        shapes_(view),
        streams_(view) {}

  absl::StatusOr<Report> Build() && {
    const ReportOptions& options = report_.options;
    auto add = [this](const Process& process, const rocprofd_record_t& record) {
      Add(process, record);
      return absl::OkStatus();
    };
    Scope scope{.kinds = kOrderedKinds};
    if (!options.shapes && !options.streams) scope.details = capture::Details::kSkip;
    RETURN_IF_ERROR(view_.ForEachInOrderOfItsGpu(scope, add));
    scope.kinds = ~(kOrderedKinds | kShaderData | kCountKinds);
    RETURN_IF_ERROR(view_.ForEach(scope, add));
    ListUntracedQueues();
    attribution_.Finish();
    RETURN_IF_ERROR(activity_.Finish());
    ASSIGN_OR_RETURN(report_.ranks, comparison_.Finish(activity_));
    RETURN_IF_ERROR(ExplainGaps(view_, loads_, report_.gaps));
    ASSIGN_OR_RETURN(report_.memory, ReadMemoryHistory(view_, report_.session.time));
    ASSIGN_OR_RETURN(report_.counts, ReportCounters(view_));
    ASSIGN_OR_RETURN(report_.stalls, ReadStalls(view_));
    if (options.steps) {
      ASSIGN_OR_RETURN(report_.steps, FindSteps(view_, loads_, options.step_at));
    }
    report_.shapes = std::move(shapes_).Finish();
    report_.streams = std::move(streams_).Finish();

    auto finish = [this](Totals& totals) { return std::move(totals).Finish(view_.names()); };
    report_.kernels = finish(totals_[ROCPROFD_KIND_KERNEL_DISPATCH]);
    report_.copies = finish(totals_[ROCPROFD_KIND_MEMORY_COPY]);
    report_.allocations = finish(totals_[ROCPROFD_KIND_MEMORY_ALLOCATION]);
    report_.hip_calls = finish(totals_[ROCPROFD_KIND_HIP_CALL]);
    report_.hsa_calls = finish(totals_[ROCPROFD_KIND_HSA_CALL]);
    report_.rccl_calls = finish(totals_[ROCPROFD_KIND_RCCL_CALL]);
    report_.ranges = finish(totals_[ROCPROFD_KIND_MARKER]);
    report_.marks = finish(marks_);
    report_.families = SumByFamily(report_.kernels);
    const bool has_collective_kernels =
        std::ranges::count(report_.kernels, Family::kCollective, &Total::family) != 0;
    ASSIGN_OR_RETURN(const auto collectives, Collectives::Read(view_, has_collective_kernels));
    report_.collectives = collectives.totals();
    LabelKernels();
    report_.findings = DrawFindings(view_, report_);
    return std::move(report_);
  }

 private:
  void Add(const Process& process, const rocprofd_record_t& record) {
    const NameId name = view_.names().IdOf(process, record);
    if (!IsTimed(record)) return AddUnfinished(process, record, name);
    const bool is_mark = IsMarker(record, ROCPROFD_MARKER_MARK);
    Total& total = (is_mark ? marks_ : totals_[record.kind])[name];
    total.durations.Add(DurationOf(record));
    // Any other kind has only its durations.
    if (record.kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
      AddKernel(process, abi::As<rocprofd_dispatch_t>(record), name, total);
    } else if (record.kind == ROCPROFD_KIND_HIP_CALL) {
      total.out_of_memory += record.status == kHipErrorOutOfMemory;
    } else if (record.kind == ROCPROFD_KIND_MEMORY_COPY) {
      AddCopy(process, abi::As<rocprofd_copy_t>(record), total);
    } else if (record.kind == ROCPROFD_KIND_MEMORY_ALLOCATION) {
      const auto& allocation = abi::As<rocprofd_allocation_t>(record);
      total.out_of_memory += HasFailed(allocation);
      total.bytes += HasFailed(allocation) ? 0 : allocation.bytes;
    } else if (record.kind == ROCPROFD_KIND_MARKER && !is_mark) {
      attribution_.AddRange(process, record, total);
    }
  }

  void AddKernel(const Process& process, const rocprofd_dispatch_t& dispatch, NameId name,
                 Total& total) {
    if (total.durations.count() == 1) total.family = FamilyOf(view_.names()[name]);
    activity_.Add(process, dispatch, name, total);
    attribution_.AddKernel(process, dispatch.work.record);
    comparison_.Add(process, dispatch, total.family);
    if (report_.options.shapes) shapes_.Add(process, dispatch, name);
    if (report_.options.streams) streams_.Add(process, dispatch, name);
  }

  void AddCopy(const Process& process, const rocprofd_copy_t& copy, Total& total) {
    total.bytes += copy.bytes;
    if (report_.options.streams) streams_.Add(process, copy);
    if (process.DispatchOf(copy) == 0) return;
    ++total.kernel_calls;
    total.kernel_ns += DurationOf(copy.work.record);
  }

  void AddUnfinished(const Process& process, const rocprofd_record_t& record, NameId name) {
    Unfinished event{.process = &process,
                     .kind = static_cast<rocprofd_kind_t>(record.kind),
                     .status = UnfinishedStatusOf(record),
                     .name = name,
                     .thread_id = record.thread_id,
                     .submit_ns = BeganAt(record)};
    if (event.status == ROCPROFD_WORK_IN_FLIGHT) {
      event.age_ns = TimeSpan{event.submit_ns, report_.session.time.last_ns}.length_ns();
    }
    if (record.kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
      const auto& dispatch = abi::As<rocprofd_dispatch_t>(record);
      event.gpu = &view_.GpuOf(process, dispatch.gpu_id);
      event.queue_id = dispatch.queue_id;
      event.dispatch_id = dispatch.work.id;
      activity_.AddWithoutTimes(process, dispatch, name);
    } else if (record.kind == ROCPROFD_KIND_MEMORY_COPY) {
      event.dispatch_id = process.DispatchOf(abi::As<rocprofd_copy_t>(record));
    }
    ++report_.unfinished_totals[event.status];

    auto place = [](const Unfinished& other) {
      return std::pair(other.status == ROCPROFD_WORK_UNTIMED, other.submit_ns);
    };
    std::vector<Unfinished>& list = report_.unfinished;
    list.insert(std::ranges::upper_bound(list, place(event), {}, place), event);
    if (list.size() > Report::kMaxUnfinished) list.pop_back();
  }

  void ListUntracedQueues() {
    for (const Process& process : view_.processes()) {
      for (const auto& [queue_id, queue] : process.catalog->queues()) {
        const uint16_t status = queue.record.status;
        if (status == ROCPROFD_QUEUE_TRACED) continue;
        report_.untraced_queues.push_back({&process, &view_.GpuOf(process, queue.gpu_id), queue_id,
                                           WhyUntraced(status),
                                           status == ROCPROFD_QUEUE_UNTRACED_SDMA});
      }
    }
  }

  void LabelKernels() {
    std::vector<std::string_view> names(report_.kernels.size());
    std::ranges::transform(report_.kernels, names.begin(), &Total::name);
    for (const Gap& gap : report_.gaps) names.emplace_back(view_.names()[gap.next_kernel]);
    for (const Unfinished& event : report_.unfinished)
      names.emplace_back(view_.names()[event.name]);
    report_.labels = Labels(names);
  }

  CaptureView& view_;
  const CodeLoads loads_;
  Report report_;
  Totals totals_[abi::kMaxEventKinds];
  Totals marks_;
  GpuActivity activity_;
  RangeAttribution attribution_;
  RankComparison comparison_;
  ShapeTotals shapes_;
  StreamTotals streams_;
};

}  // namespace

absl::StatusOr<Report> MakeReport(CaptureView& view, const ReportOptions& options) {
  ASSIGN_OR_RETURN(CodeLoads loads, ReadCodeLoads(view));
  return ReportBuilder(view, options, std::move(loads)).Build();
}

}  // namespace rocprofd::analysis
