// The table of ReportTables that shows collectives by operation and size.

#include <fmt/format.h>

#include <algorithm>

#include "base/units.h"
#include "client/analysis/collective_terms.h"
#include "client/analysis/report_tables.h"

namespace rocprofd::analysis {
namespace {

constexpr size_t kKernelNameWidth = 40;

std::string LateCell(const CollectiveTotal& total) {
  if (total.late == nullptr) return "-";
  const v1::Process& info = total.late->info();
  return fmt::format("{} ({})",
                     info.has_rank() ? fmt::format("rank {}", info.rank()) : total.late->Title(),
                     WholePercent(total.late_share));
}

}  // namespace

Section ReportTables::CollectiveTimes() const {
  Section section{"Collectives",
                  {"OPERATION", ">SIZE", "TYPE", ">RANKS", ">KERNELS", ">MEAN", ">TRANSFER",
                   ">WAITING", ">BUS GB/S", ">OVERLAP", "LATE"}};
  const std::span shown = Shown(report_.collectives, section);
  for (const CollectiveTotal& total : shown) {
    auto if_called = [&](std::string cell) { return total.has_calls ? std::move(cell) : "-"; };
    auto if_matched = [&](uint64_t ns) {
      return total.matched != 0 ? FormatDuration(Share(ns, total.matched)) : "-";
    };
    section.rows.push_back(
        {total.has_calls ? std::string(total.name)
                         : report_.labels.Of(total.name, kKernelNameWidth),
         if_called(FormatSize(total.bytes)), if_called(std::string(DataTypeName(total.data_type))),
         if_called(std::to_string(total.ranks)), std::to_string(total.kernels),
         FormatDuration(Share(total.total_ns, total.kernels)), if_matched(total.transfer_ns),
         if_matched(total.waiting_ns), if_called(fmt::format("{:.2f}", total.BusBandwidth())),
         FormatPercent(Share(total.overlap_ns, total.total_ns)), LateCell(total)});
  }
  if (std::ranges::any_of(shown, &CollectiveTotal::lacks_ranks)) {
    section.notes.emplace_back(
        "Some ranks are not in this report, so waiting for them counts as transfer.");
  }
  if (!std::ranges::all_of(shown, &CollectiveTotal::has_calls)) {
    section.notes.emplace_back(
        "A row without a size has no recorded call: a graph replayed it, or it is not RCCL's.");
  }
  return section;
}

}  // namespace rocprofd::analysis
