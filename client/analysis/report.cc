#include "client/analysis/report.h"

#include <algorithm>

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

std::string_view WhyUntraced(uint16_t queue_status) {
  if (queue_status == ROCPROFD_QUEUE_UNTRACED_COOPERATIVE) return "cooperative";
  return queue_status == ROCPROFD_QUEUE_UNTRACED_SDMA ? "sdma" : "refused";
}

class ReportBuilder {
 public:
  ReportBuilder(CaptureView& view, const ReportOptions& options)
      : view_(view), options_(options), activity_(view, options, report_) {}

  absl::StatusOr<Report> Build() && {
    auto add = [this](const Process& process, const rocprofd_record_t& record) {
      Add(process, record);
      return absl::OkStatus();
    };
    Scope scope{.kinds = kOrderedKinds, .details = capture::Details::kSkip};
    RETURN_IF_ERROR(view_.ForEachInOrderOfItsGpu(scope, add));
    scope.kinds = ~(kOrderedKinds | kShaderData);
    RETURN_IF_ERROR(view_.ForEach(scope, add));
    ListUntracedQueues();
    attribution_.Finish();
    activity_.Finish();
    if (options_.ranks) report_.ranks = comparison_.Finish(view_, activity_);
    RETURN_IF_ERROR(ExplainGaps(view_, report_.gaps));

    auto finish = [this](Totals& totals) { return std::move(totals).Finish(view_.names()); };
    report_.kernels = finish(totals_[ROCPROFD_KIND_KERNEL_DISPATCH]);
    report_.copies = finish(totals_[ROCPROFD_KIND_MEMORY_COPY]);
    report_.allocations = finish(totals_[ROCPROFD_KIND_MEMORY_ALLOCATION]);
    report_.hip_calls = finish(totals_[ROCPROFD_KIND_HIP_CALL]);
    report_.hsa_calls = finish(totals_[ROCPROFD_KIND_HSA_CALL]);
    report_.ranges = finish(totals_[ROCPROFD_KIND_MARKER]);
    report_.marks = finish(marks_);
    return std::move(report_);
  }

 private:
  void Add(const Process& process, const rocprofd_record_t& record) {
    const NameId name = view_.names().IdOf(process, record);
    if (!IsTimed(record)) return AddUnfinished(process, record, name);
    const bool is_mark = IsMarker(record, ROCPROFD_MARKER_MARK);
    Total& total = (is_mark ? marks_ : totals_[record.kind])[name];
    total.durations.Add(DurationOf(record));
    switch (record.kind) {
      case ROCPROFD_KIND_KERNEL_DISPATCH:
        activity_.Add(process, abi::As<rocprofd_dispatch_t>(record), name, total);
        attribution_.AddKernel(process, record);
        if (options_.ranks) comparison_.Add(process, name, DurationOf(record));
        break;
      case ROCPROFD_KIND_MEMORY_COPY:
        total.bytes += abi::As<rocprofd_copy_t>(record).bytes;
        if (process.DispatchOf(abi::As<rocprofd_copy_t>(record)) == 0) break;
        ++total.kernel_calls;
        total.kernel_ns += DurationOf(record);
        break;
      case ROCPROFD_KIND_MEMORY_ALLOCATION:
        total.bytes += abi::As<rocprofd_allocation_t>(record).bytes;
        break;
      case ROCPROFD_KIND_MARKER:
        if (!is_mark) attribution_.AddRange(process, record, total);
        break;
      default:
        break;
    }
  }

  void AddUnfinished(const Process& process, const rocprofd_record_t& record, NameId name) {
    Unfinished event{.process = &process,
                     .kind = static_cast<rocprofd_kind_t>(record.kind),
                     .status = UnfinishedStatusOf(record),
                     .name = name,
                     .thread_id = record.thread_id,
                     .submit_ns = BeganAt(record)};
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

  CaptureView& view_;
  const ReportOptions options_;
  Report report_;
  Totals totals_[abi::kMaxEventKinds];
  Totals marks_;
  GpuActivity activity_;
  RangeAttribution attribution_;
  RankComparison comparison_;
};

}  // namespace

absl::StatusOr<Report> MakeReport(CaptureView& view, const ReportOptions& options) {
  return ReportBuilder(view, options).Build();
}

}  // namespace rocprofd::analysis
