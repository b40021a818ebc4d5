#include "client/cli/captures/diff_text.h"

#include <fmt/format.h>

#include <set>

#include "base/text.h"
#include "base/units.h"
#include "client/analysis/counter_tables.h"
#include "client/cli/captures/report_text.h"
#include "client/cli/output.h"

namespace rocprofd::cli {
namespace {

std::string Overview(const analysis::Report& report) {
  uint64_t busy_ns = 0, idle_ns = 0;
  bool is_lower_bound = false, is_blind = false;
  std::set<std::string> models;
  for (const analysis::GpuUse& use : report.gpus) {
    const analysis::BusyTime& time = use.time;
    busy_ns += time.busy_ns();
    idle_ns += time.idle_ns();
    is_lower_bound |= time.busy_is_lower_bound();
    is_blind |= time.is_blind();
    models.insert(Printable(use.gpu->name()));
  }
  return fmt::format("{}, busy {}{}, idle {}, on {}",
                     Counted(analysis::Sum(report.kernels).count(), "dispatch", "dispatches"),
                     is_lower_bound ? "at least " : "", FormatDuration(busy_ns),
                     is_blind ? "unknown" : FormatDuration(idle_ns), fmt::join(models, " and "));
}

std::string Growth(const analysis::GrowthTest& test) {
  return fmt::format("{:+.1f}%", 100 * test.growth);
}

std::string DescribeTotal(const analysis::TotalChange& total) {
  constexpr const char* kVerdicts[] = {"", "", ", within noise", ", with too few calls to tell"};
  return fmt::format("All kernels: {} before, {} after{}: {}{}", FormatDuration(total.before_ns),
                     FormatDuration(total.after_ns),
                     total.work == 1 ? "" : fmt::format(" for {:.3g} times the work", total.work),
                     Growth(total), kVerdicts[static_cast<size_t>(total.verdict)]);
}

analysis::Section ChangeSection(std::string title, const std::vector<analysis::Change>& changes) {
  using analysis::Verdict;
  analysis::Section section{
      std::move(title),
      {">GROWTH", ">NOISE", ">BEFORE", ">AFTER", ">CALLS BEFORE", ">CALLS AFTER", "KERNEL"}};
  for (const analysis::Change& change : changes) {
    if (change.verdict != Verdict::kGrew && change.verdict != Verdict::kShrank) continue;
    section.rows.push_back({Growth(change), analysis::FormatPercent(change.noise),
                            FormatDuration(change.before.mean()),
                            FormatDuration(change.after.mean()),
                            std::to_string(change.before.count()),
                            std::to_string(change.after.count()), std::string(change.name)});
  }
  auto count = [&](Verdict verdict) {
    return std::ranges::count(changes, verdict, &analysis::Change::verdict);
  };
  section.notes = {fmt::format(
      "{} grew, {} shrank, {} within noise, {} with too few calls to tell.", count(Verdict::kGrew),
      count(Verdict::kShrank), count(Verdict::kWithinNoise), count(Verdict::kTooFewCalls))};
  return section;
}

analysis::Section UnmatchedSection(std::string title,
                                   const std::vector<const analysis::Total*>& kernels) {
  analysis::Section section{std::move(title), {">CALLS", ">TOTAL", "KERNEL"}};
  for (const analysis::Total* kernel : kernels) {
    section.rows.push_back({std::to_string(kernel->durations.count()),
                            FormatDuration(kernel->durations.total()), kernel->name});
  }
  return section;
}

// Each kernel has a row for its old name, and one for its new.
analysis::Section RenamedSection(const std::vector<analysis::Change>& kernels) {
  analysis::Section section{"Compared under another name", {"", "KERNEL"}};
  for (const analysis::Change& change : kernels) {
    if (change.name == change.name_before) continue;
    section.rows.push_back({"before", std::string(change.name_before)});
    section.rows.push_back({"after", std::string(change.name)});
  }
  return section;
}

}  // namespace

void PrintDiffText(const analysis::Report& before, const analysis::Report& after,
                   const analysis::Diff& diff) {
  fmt::print("Before: {}\nAfter:  {}\n{}\n", Overview(before), Overview(after),
             DescribeTotal(diff.total));
  analysis::Section gaps = ChangeSection("Mean gap before each kernel", diff.gaps);
  if (const size_t unknown = diff.kernels.size() - diff.gaps.size(); unknown != 0) {
    gaps.notes.push_back(fmt::format("Not compared for {}, before which unseen work may have run.",
                                     Counted(unknown, "kernel")));
  }
  std::vector<std::string_view> names;
  for (const analysis::Report* report : {&before, &after}) {
    for (const analysis::Total& kernel : report->kernels) names.emplace_back(kernel.name);
  }
  const analysis::Labels labels(names);
  for (analysis::Section section :
       {ChangeSection("Mean time of each kernel", diff.kernels),
        analysis::DescribeCountsChanges(diff.counts), gaps, RenamedSection(diff.kernels),
        UnmatchedSection("Only after", diff.added),
        UnmatchedSection("Only before", diff.removed)}) {
    analysis::FitNames(labels, {.columns = TerminalColumns()}, section);
    PrintSection(section);
  }
}

}  // namespace rocprofd::cli
