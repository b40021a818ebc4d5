#include "client/analysis/counter_tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.h"
#include "base/units.h"

namespace rocprofd::analysis {
namespace {

// Further counters go to another table, so that names keep some room.
constexpr size_t kMaxFiguresWidth = 64;
constexpr size_t kSparkWidth = 30;
// Counts differ by this much from run to run.
constexpr double kLeastChange = 0.01;
constexpr char kMixes[] = "* mixes passes: its counters were counted on different dispatches.";

std::string ShapeOf(const KernelCounts& kernel) {
  return FormatExtents(kernel.grid) + "/" + FormatExtents(kernel.workgroup);
}

std::string DescribePeaks(const GpuModel& model) {
  std::multimap<double, std::string> matrix;
  for (const auto& [type, flops] : model.peaks.matrix_flops) matrix.emplace(flops, type);
  std::vector<std::string> parts;
  for (auto each = matrix.begin(); each != matrix.end();) {
    const double flops = each->first;
    std::vector<std::string> types;
    for (; each != matrix.end() && each->first == flops; ++each) types.push_back(each->second);
    parts.push_back(fmt::format("{} ({})", FormatFigure(flops, "FLOP/s"), fmt::join(types, ", ")));
  }
  return fmt::format("Peaks of {}: HBM {}; vector {}; matrix {}.", model.gpu->name(),
                     FormatFigure(model.peaks.hbm_bytes, "B/s"),
                     FormatFigure(model.peaks.vector_flops, "FLOP/s"), fmt::join(parts, ", "));
}

std::string Sparkline(const CounterSeries& series) {
  constexpr size_t kBinsPerLetter = CounterReport::kBins / kSparkWidth;
  std::string spark;
  for (size_t first = 0; first < series.bins.size(); first += kBinsPerLetter) {
    double sum = 0, count = 0;
    for (const std::optional<double>& bin : std::span(series.bins).subspan(first, kBinsPerLetter)) {
      sum += bin.value_or(0);
      count += bin.has_value();
    }
    const double share = Share(Share(sum, count), series.max);
    const double level = share > 0 ? std::min(share, 1.0) * (std::size(kSparkBars) - 1) : 0;
    spark += count == 0 ? " " : kSparkBars[std::lround(level)];
  }
  return spark;
}

class CounterTables {
 public:
  CounterTables(const Report& report, const TableLimits& limits)
      : report_(report), counts_(report.counts), limits_(limits) {
    std::set<std::pair<std::string_view, size_t>> seen;
    std::set<size_t> models;
    for (const KernelCounts& kernel : counts_.kernels) {
      if (limits.rows != 0 && shown_.size() == limits.rows) break;
      shown_.push_back(&kernel);
      has_shapes_ |= !seen.emplace(kernel.name, kernel.model).second;
      models.insert(kernel.model);
    }
    has_models_ = models.size() > 1;
  }

  std::vector<Section> Describe() && {
    if (std::ranges::any_of(shown_,
                            [](const auto* kernel) { return kernel->roofline.has_value(); })) {
      AddRoofline();
      AddUnits();
    }
    AddValues();
    if (!sections_.empty()) AddCaveats(sections_.back());
    AddGpus();
    AddLeftOut();
    return std::move(sections_);
  }

 private:
  Section& Begin(std::string title, bool with_times) {
    Section& section = sections_.emplace_back(Section{std::move(title)});
    section.rows.resize(shown_.size());
    if (!with_times) return section;
    AddColumn(section, ">CALLS",
              [](const KernelCounts& kernel) { return std::to_string(kernel.dispatches); });
    AddColumn(section, ">MEAN", [](const KernelCounts& kernel) {
      return kernel.mean_ns ? FormatDuration(*kernel.mean_ns) : "-";
    });
    return section;
  }

  void AddColumn(Section& section, std::string heading,
                 absl::FunctionRef<std::string(const KernelCounts&)> cell_of) const {
    section.headings.push_back(std::move(heading));
    for (size_t i = 0; i < shown_.size(); ++i) section.rows[i].push_back(cell_of(*shown_[i]));
  }

  void AddMeasure(Section& section, std::string_view heading, std::string_view unit,
                  absl::FunctionRef<Measure(const KernelCounts&)> measure_of) const {
    const bool mixes = std::ranges::any_of(
        shown_, [&](const KernelCounts* kernel) { return measure_of(*kernel).mixes_passes; });
    AddColumn(section, fmt::format(">{}{}", heading, mixes ? "*" : ""),
              [&](const KernelCounts& kernel) { return FormatMeasure(measure_of(kernel), unit); });
    if (mixes && section.notes.empty()) section.notes = {kMixes};
  }

  void AddFigures(Section& section, std::span<const RooflineFigure> figures) const {
    for (const RooflineFigure& figure : figures) {
      AddMeasure(section, figure.heading, figure.unit, [&](const KernelCounts& kernel) {
        return kernel.roofline ? *kernel.roofline.*figure.measure : Measure();
      });
    }
  }

  void End(Section& section) const {
    if (has_models_) {
      AddColumn(section, "GPU", [&](const KernelCounts& kernel) {
        return counts_.models[kernel.model].gpu->name();
      });
    }
    if (has_shapes_) AddColumn(section, ">GRID/WORKGROUP", ShapeOf);
    AddColumn(section, "KERNEL", [](const KernelCounts& kernel) { return kernel.name; });
    FitNames(report_.labels, limits_, section);
  }

  void AddRoofline() {
    Section& section = Begin("Roofline", true);
    AddFigures(section, std::span(kRooflineFigures).first(kMainFigures));
    AddColumn(section, "BOUND BY", [](const KernelCounts& kernel) {
      return std::string(NamesOf(kernel.roofline ? kernel.roofline->bound : Bound::kUnknown).words);
    });
    End(section);
    for (const GpuModel& model : counts_.models) section.notes.push_back(DescribePeaks(model));
  }

  void AddUnits() {
    Section& section = Begin("Caches, occupancy, LDS conflicts, and how busy each unit is", false);
    AddFigures(section, std::span(kRooflineFigures).subspan(kMainFigures));
    End(section);
  }

  void AddValues() {
    std::vector<std::string> names;
    for (const KernelCounts* kernel : shown_) {
      for (const NamedMeasure& value : kernel->values) {
        if (value.was_asked_for && std::ranges::count(names, value.name) == 0)
          names.push_back(value.name);
      }
    }
    for (auto name = names.begin(); name != names.end();) {
      const bool is_first = name == names.begin();
      Section& section =
          Begin(is_first ? "Counters, for one dispatch" : "Counters, continued", is_first);
      size_t width = 0;
      do {
        AddMeasure(section, *name, "", [&](const KernelCounts& kernel) {
          const auto value = std::ranges::find(kernel.values, *name, &NamedMeasure::name);
          return value == kernel.values.end() ? Measure() : Measure(*value);
        });
        width += std::max(name->size(), section.rows.front().back().size()) + 2;
        ++name;
      } while (name != names.end() && width + name->size() <= kMaxFiguresWidth);
      End(section);
    }
  }

  void AddCaveats(Section& section) const {
    if (const size_t more = counts_.kernels.size() - shown_.size(); more != 0)
      section.notes.push_back(AndMore(more));
    section.notes.emplace_back(
        "Counting slows launches, so the idle time is not all the program's.");
    const auto lacking =
        std::ranges::find_if(shown_, [](const auto* kernel) { return !kernel->has_every_group; });
    if (lacking == shown_.end()) return;
    section.notes.push_back(fmt::format(
        "These counters need {0} passes, so a kernel with under {0} counted dispatches of a shape "
        "lacks some figures.",
        (*lacking)->groups));
  }

  void AddGpus() {
    Section section{"Whole GPUs", {">GPU", "NAME", ">MEAN", ">%PEAK", ">MIN", ">MAX"}};
    section.headings.push_back("OVER " + FormatDuration(counts_.time.length_ns()));
    bool mixes = false;
    std::set<size_t> models;
    for (const GpuCounts& gpu : counts_.gpus) {
      if (gpu.roofline) models.insert(gpu.model);
      for (const CounterSeries& series : gpu.series) {
        if (!IsShown(series)) continue;
        mixes |= series.mixes_passes;
        Measure share;
        if (gpu.roofline && series.name == "FLOPS") share = gpu.roofline->flops_share;
        if (gpu.roofline && series.name == "HBM_BYTES") share = gpu.roofline->hbm_share;
        auto cell = [&](double value) { return series.value ? FormatValueOf(series, value) : "-"; };
        section.rows.push_back({std::to_string(gpu.gpu->index()),
                                series.name + (series.mixes_passes ? "*" : ""),
                                cell(series.value.value_or(0)), FormatMeasure(share, "%"),
                                cell(series.min), cell(series.max), Sparkline(series)});
      }
    }
    if (mixes) section.notes = {"* mixes passes: its counters were counted at different times."};
    for (const size_t model : models) section.notes.push_back(DescribePeaks(counts_.models[model]));
    if (!section.empty()) sections_.push_back(std::move(section));
  }

  void AddLeftOut() {
    const std::map<std::string_view, std::string> reasons = {
        {"not_alone", "another kernel ran beside it"},
        {"cut_short", "counting ended before the work did"},
        {"partial", "the capture has only some of its counters"},
        {"unplanned", "the capture does not say what its counters are"},
        {"too_many_shapes",
         fmt::format("a report has room for {} shapes; choose kernels with --kernel",
                     CounterReport::kMaxShapes)}};
    Section section{"Counts that are left out", {">PASSES", "BECAUSE"}};
    for (const auto& [reason, passes] : counts_.left_out)
      section.rows.push_back({std::to_string(passes), reasons.at(reason)});
    if (!section.empty()) sections_.push_back(std::move(section));
  }

  const Report& report_;
  const CounterReport& counts_;
  const TableLimits limits_;
  std::vector<const KernelCounts*> shown_;
  // Whether a name alone would not tell the rows apart.
  bool has_shapes_ = false;
  bool has_models_ = false;
  std::vector<Section> sections_;
};

}  // namespace

std::vector<Section> DescribeCounters(const Report& report, const TableLimits& limits) {
  return CounterTables(report, limits).Describe();
}

Section DescribeCountsChanges(const std::vector<CountsChange>& changes) {
  Section section{"Counters of each kernel",
                  {"WHAT", ">BEFORE", ">AFTER", ">GROWTH", ">GRID/WORKGROUP", "KERNEL"}};
  size_t unchanged = 0;
  bool mixes = false;
  for (const CountsChange& change : changes) {
    auto add = [&](std::string what, std::string before, std::string after, std::string growth) {
      section.rows.push_back({std::move(what), std::move(before), std::move(after),
                              std::move(growth), ShapeOf(*change.after), change.after->name});
    };
    if (ShapeOf(*change.before) != ShapeOf(*change.after))
      add("shape", ShapeOf(*change.before), ShapeOf(*change.after), "");
    const auto &old = change.before->roofline, &fresh = change.after->roofline;
    if (old && fresh && old->bound != fresh->bound) {
      add("bound by", std::string(NamesOf(old->bound).words),
          std::string(NamesOf(fresh->bound).words), "");
    }
    for (const CountsChange::Figure& figure : change.figures) {
      const double base = figure.unit == "%" ? 1 : std::abs(figure.before);
      const double growth = figure.after - figure.before;
      if (std::abs(growth) <= kLeastChange * base) {
        ++unchanged;
        continue;
      }
      mixes |= figure.mixes_passes;
      add(fmt::format("{}{}", figure.words, figure.mixes_passes ? "*" : ""),
          FormatFigure(figure.before, figure.unit), FormatFigure(figure.after, figure.unit),
          base == 0
              ? ""
              : fmt::format("{:+.1f}{}", 100 * growth / base, figure.unit == "%" ? " pt" : "%"));
    }
  }
  if (mixes) section.notes = {kMixes};
  if (unchanged != 0) {
    section.notes.push_back(fmt::format("{} changed by 1% or less.", Counted(unchanged, "figure")));
  }
  return section;
}

bool IsShown(const CounterSeries& series) {
  return series.was_asked_for || series.name == "FLOPS" || series.name == "HBM_BYTES" ||
         series.name == "L2CacheHit" || series.name == "OccupancyPercent";
}

std::string FormatMeasure(const Measure& measure, std::string_view unit) {
  return measure.value ? FormatFigure(*measure.value, unit) : "-";
}

std::string FormatValueOf(const CounterSeries& series, double value) {
  if (!series.is_total) return FormatFigure(value, "");
  return FormatFigure(value, series.name.starts_with("FLOPS")  ? "FLOP/s"
                             : series.name.ends_with("_BYTES") ? "B/s"
                                                               : "/s");
}

}  // namespace rocprofd::analysis
