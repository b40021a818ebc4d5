#include "client/analysis/counter_report.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/units.h"
#include "client/analysis/distribution.h"
#include "counters/metrics.h"

namespace rocprofd::analysis {
namespace {

using counters::Evaluator;

// Spreads a metric's values over the bins. Each value holds until the next, since nothing better is
// known while other groups are counted.
class Binner {
 public:
  void Add(TimeSpan all, TimeSpan span, double value) {
    if (last_) Spread(all, {last_span_.first_ns, span.first_ns});
    last_ = value;
    last_span_ = span;
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
  }

  void Finish(TimeSpan all, uint64_t end_ns, CounterSeries& series) {
    if (last_) Spread(all, {last_span_.first_ns, end_ns});
    series.min = last_ ? min_ : series.value.value_or(0);
    series.max = last_ ? max_ : series.value.value_or(0);
    for (const auto& [sum, weight] : bins_)
      series.bins.push_back(weight > 0 ? std::optional(sum / weight) : std::nullopt);
  }

 private:
  void Spread(TimeSpan all, TimeSpan span) {
    auto place = [&](uint64_t ns) {
      return bins_.size() *
             std::min(Share(TimeSpan{all.first_ns, ns}.length_ns(), all.length_ns()), 1.0);
    };
    const double first = place(span.first_ns), last = place(span.last_ns);
    for (auto bin = static_cast<size_t>(first); bin < last; ++bin) {
      const double weight = std::min(last, bin + 1.0) - std::max<double>(first, bin);
      bins_[bin].first += *last_ * weight;
      bins_[bin].second += weight;
    }
  }

  std::optional<double> last_;
  TimeSpan last_span_;
  double min_ = HUGE_VAL, max_ = -HUGE_VAL;
  std::array<std::pair<double, double>, CounterReport::kBins> bins_{};
};

class Builder {
 public:
  Builder(CaptureView& view, CountReader& reader) : view_(view), reader_(reader) {
    report_.time = view.span();
  }

  absl::StatusOr<CounterReport> Build(const Process* only) && {
    for (const Process& process : only ? std::span(only, 1) : view_.processes()) {
      RETURN_IF_ERROR(reader_.ForEachDispatch(process, [&](const CountedPass& pass) {
        if (Takes(pass)) AddDispatch(process, pass);
        return absl::OkStatus();
      }));
    }
    if (only == nullptr) {
      RETURN_IF_ERROR(reader_.ForEachInterval([&](const CountedPass& pass) {
        if (Takes(pass)) AddInterval(pass);
        return absl::OkStatus();
      }));
    }
    if (reader_.unplanned() != 0) report_.left_out["unplanned"] = reader_.unplanned();
    for (const auto& [key, kernel] : kernels_) FinishKernel(key, kernel);
    std::ranges::stable_sort(report_.kernels, std::greater(), [](const KernelCounts& kernel) {
      return kernel.mean_ns.value_or(0) * kernel.dispatches;
    });
    for (auto& [key, gpu] : gpus_) FinishGpu(key.first, gpu);
    std::ranges::stable_sort(report_.gpus, {},
                             [](const GpuCounts& one) { return one.gpu->index(); });
    return std::move(report_);
  }

 private:
  using Extents = std::array<uint32_t, 3>;
  // The name, grid, workgroup, model and plan.
  using KernelKey = std::tuple<NameId, Extents, Extents, size_t, const Evaluator*>;
  struct KernelSums {
    CounterMeans means;
    uint64_t dispatches = 0;
    Moments durations;
  };
  struct GpuSums {
    CounterMeans means;
    CounterRates rates;
    std::map<uint32_t, Binner> binners;  // By definition.
    uint64_t intervals = 0;
    uint64_t counted_ns = 0;
    uint64_t end_ns = 0;
  };

  bool Takes(const CountedPass& pass) {
    if (!pass.IsWhole()) ++report_.left_out[pass.StatusName()];
    return pass.IsWhole();
  }

  size_t ModelOf(uint32_t gpu_id) {
    const auto [entry, is_new] = models_.try_emplace(gpu_id);
    if (!is_new) return entry->second;
    const v1::Gpu& gpu = view_.GpuOf(view_.no_process(), gpu_id);
    const Peaks peaks = Peaks::Of(gpu, view_.reader().node());
    std::vector<GpuModel>& models = report_.models;
    entry->second = std::ranges::find(models, peaks, &GpuModel::peaks) - models.begin();
    if (entry->second == models.size()) models.push_back({&gpu, peaks});
    return entry->second;
  }

  void AddDispatch(const Process& process, const CountedPass& pass) {
    const rocprofd_counts_t& head = pass.head;
    // The capture may lack the dispatch, so we make one up with the fields that its name needs.
    rocprofd_dispatch_t named{.kernel_id = head.kernel_id};
    named.work.record.kind = ROCPROFD_KIND_KERNEL_DISPATCH;
    const KernelKey key{view_.names().IdOf(process, named.work.record),
                        {head.grid_x, head.grid_y, head.grid_z},
                        {head.workgroup_x, head.workgroup_y, head.workgroup_z},
                        ModelOf(head.gpu_id),
                        pass.evaluator};
    if (kernels_.size() == CounterReport::kMaxShapes && !kernels_.contains(key)) {
      ++report_.left_out["too_many_shapes"];
      return;
    }
    KernelSums& kernel =
        kernels_.try_emplace(key, KernelSums{CounterMeans(*pass.evaluator)}).first->second;
    kernel.means.Add(pass, 1);
    ++kernel.dispatches;
    if (pass.dispatch != nullptr && IsTimed(pass.dispatch->work.record))
      kernel.durations.Add(pass.Span().length_ns());
  }

  void AddInterval(const CountedPass& pass) {
    GpuSums& gpu =
        gpus_
            .try_emplace({pass.head.gpu_id, pass.evaluator}, GpuSums{CounterMeans(*pass.evaluator)})
            .first->second;
    const TimeSpan span = pass.Span();
    ++gpu.intervals;
    gpu.counted_ns += span.length_ns();
    gpu.end_ns = span.last_ns;
    gpu.means.Add(pass, static_cast<double>(span.length_ns()) / kSecond);
    gpu.rates.Add(pass, [&](uint32_t definition, double value) {
      gpu.binners[definition].Add(report_.time, span, value);
    });
  }

  bool WasAskedFor(const std::string& name) const {
    const v1::CounterRequest& request =
        view_.reader().session().config().trace().counting().request();
    auto has = [&](const auto& list) {
      return std::ranges::any_of(
          list.names(), [&](const std::string& one) { return absl::EqualsIgnoreCase(one, name); });
    };
    return !request.roofline() || std::ranges::count(counters::kRooflineNames, name) == 0 ||
           has(request) || std::ranges::any_of(request.groups(), has);
  }

  void FinishKernel(const KernelKey& key, const KernelSums& sums) {
    const auto& [name, grid, workgroup, model, evaluator] = key;
    KernelCounts& kernel = report_.kernels.emplace_back(
        KernelCounts{.name = view_.names()[name],
                     .grid = grid,
                     .workgroup = workgroup,
                     .model = model,
                     .dispatches = sums.dispatches,
                     .groups = static_cast<size_t>(evaluator->plan().groups_size()),
                     .has_every_group = sums.means.has_every_group()});
    if (sums.durations.count() != 0) kernel.mean_ns = sums.durations.mean();
    for (const std::string& counted : evaluator->plan().names())
      kernel.values.push_back({sums.means.Of(counted), counted, WasAskedFor(counted)});
    kernel.roofline =
        Roofline::Of(sums.means, kernel.mean_ns.value_or(0) / kSecond, report_.models[model].peaks);
  }

  void FinishGpu(uint32_t gpu_id, GpuSums& sums) {
    GpuCounts gpu{&view_.GpuOf(view_.no_process(), gpu_id), ModelOf(gpu_id), sums.intervals,
                  sums.counted_ns};
    const Evaluator& evaluator = sums.means.evaluator();
    for (const std::string& name : evaluator.plan().names()) {
      const std::optional<uint32_t> definition = evaluator.IndexOf(name);
      if (!definition) continue;
      CounterSeries& series = gpu.series.emplace_back(CounterSeries{
          {sums.means.Of(*definition), name, WasAskedFor(name)}, evaluator.IsTotal(*definition)});
      sums.binners[*definition].Finish(report_.time, sums.end_ns, series);
    }
    gpu.roofline = Roofline::Of(sums.means, 1, report_.models[gpu.model].peaks);
    report_.gpus.push_back(std::move(gpu));
  }

  CaptureView& view_;
  CountReader& reader_;
  CounterReport report_;
  std::map<uint32_t, size_t> models_;  // By gpu_id.
  std::map<KernelKey, KernelSums> kernels_;
  std::map<std::pair<uint32_t, const Evaluator*>, GpuSums> gpus_;
};

}  // namespace

absl::StatusOr<CounterReport> ReportCounters(CaptureView& view, const Process* only) {
  ASSIGN_OR_RETURN(CountReader reader, CountReader::Open(view));
  return Builder(view, reader).Build(only);
}

}  // namespace rocprofd::analysis
