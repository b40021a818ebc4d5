#include "client/cli/captures/report_json.h"

#include <fmt/core.h>

#include "base/text.h"
#include "client/analysis/collective_terms.h"
#include "client/cli/captures/att_inspect.h"
#include "client/cli/captures/counters_json.h"
#include "client/cli/captures/stall_json.h"
#include "client/cli/json.h"

namespace rocprofd::cli {
namespace {

using analysis::CaptureView;
using analysis::Share;
using analysis::Total;

// Timestamps and 64-bit ids do not fit a double, which is all that some readers have.
std::string Exact(uint64_t value) { return std::to_string(value); }

Json Joined(Json first, const Json& second) {
  first.update(second);
  return first;
}

Json Identity(const analysis::Process& process) {
  const v1::Process& info = process.info();
  Json json = {{"pid", info.pid()}, {"rank", IfKnown(info.has_rank(), info.rank())}};
  if (!info.hostname().empty()) json["hostname"] = info.hostname();
  return json;
}

Json Durations(const analysis::Distribution& durations) {
  const analysis::Moments& moments = durations.moments();
  return {{"calls", moments.count()},
          {"total_ns", moments.total()},
          {"mean_ns", moments.mean()},
          {"stddev_ns", moments.standard_deviation()},
          {"min_ns", moments.min()},
          {"p50_ns", durations.Percentile(50)},
          {"p90_ns", durations.Percentile(90)},
          {"p99_ns", durations.Percentile(99)},
          {"max_ns", moments.max()}};
}

Json CollectiveJson(const analysis::CollectiveTotal& total) {
  const bool is_matched = total.matched != 0;
  return {
      {"name", ValidUtf8(total.name)},
      {"bytes", IfKnown(total.has_calls, total.bytes)},
      {"data_type", IfKnown(total.has_calls, analysis::DataTypeName(total.data_type))},
      {"ranks", IfKnown(total.has_calls, total.ranks)},
      {"kernels", total.kernels},
      {"total_ns", total.total_ns},
      {"mean_transfer_ns", IfKnown(is_matched, Share(total.transfer_ns, total.matched))},
      {"mean_waiting_ns", IfKnown(is_matched, Share(total.waiting_ns, total.matched))},
      {"lacks_ranks", total.lacks_ranks},
      {"bus_gb_per_s", IfKnown(total.has_calls, total.BusBandwidth())},
      {"overlap_ns", total.overlap_ns},
      {"late", total.late != nullptr ? Joined(Identity(*total.late), {{"share", total.late_share}})
                                     : Json()}};
}

Json TotalList(const std::vector<Total>& totals,
               void (*add_details)(const Total&, Json&) = nullptr) {
  const uint64_t all_ns = analysis::Sum(totals).total();
  return ListOf(totals, [&](const Total& total) {
    Json row = Joined({{"name", ValidUtf8(total.name)}}, Durations(total.durations));
    row["share"] = Share(total.durations.total(), all_ns);
    if (add_details != nullptr) add_details(total, row);
    return row;
  });
}

void AddKernelDetails(const Total& total, Json& row) {
  row["family"] = NameOf(total.family);
  row["idle_before_ns"] = total.idle_before.total();
}

void AddBytes(const Total& total, Json& row) { row["bytes"] = total.bytes; }

void AddKernelsWithin(const Total& total, Json& row) {
  row["kernel_calls"] = total.kernel_calls;
  row["kernel_ns"] = total.kernel_ns;
}

void AddCopyDetails(const Total& total, Json& row) {
  AddBytes(total, row);
  row["bytes_per_second"] = Share(total.bytes * 1e9, total.durations.total());
  AddKernelsWithin(total, row);
}

Json GpuJson(const analysis::GpuUse& use) {
  Json json = {{"index", use.gpu->index()},
               {"gpu_id", use.gpu->gpu_id()},
               {"name", use.gpu->name()},
               {"architecture", use.gpu->architecture()},
               {"pci_address", use.gpu->pci_address()},
               {"kernel_calls", use.time.kernels()},
               {"busy_ns", use.time.busy_ns()},
               {"in_flight_ns", use.time.in_flight_ns()},
               {"idle_ns", use.time.idle_ns()},
               {"unknown_ns", use.time.unknown_ns()},
               {"busy_is_lower_bound", use.time.busy_is_lower_bound()}};
  if (use.gpu->hostname().empty()) return json;
  return Joined(json,
                {{"hostname", use.gpu->hostname()}, {"index_on_host", use.gpu->index_on_host()}});
}

Json FindingJson(const analysis::Finding& finding) {
  return {{"kind", finding.kind},
          {"text", ValidUtf8(finding.text)},
          {"subject", IfKnown(!finding.subject.empty(), ValidUtf8(finding.subject))},
          {"share", finding.share}};
}

Json FamilyJson(const analysis::FamilyTotal& total) {
  return {{"family", NameOf(total.family)},
          {"kernels", total.kernels},
          {"calls", total.calls},
          {"total_ns", total.ns}};
}

Json CauseJson(const analysis::IdleShare& share) {
  return {{"cause", NameOf(share.cause)},
          {"detail", IfKnown(!share.detail.empty(), ValidUtf8(share.detail))},
          {"total_ns", share.ns},
          {"steady_ns", share.steady_ns},
          {"is_upper_bound", share.is_upper_bound}};
}

Json IndexOf(const v1::Gpu* gpu) { return gpu != nullptr ? Json(gpu->index()) : Json(); }

Json MemoryJson(const analysis::MemoryHistory& history, bool is_lower_bound) {
  const analysis::MemoryLevel& level = history.level;
  const Json failure = {{"at_ns", Exact(level.failed_ns)},
                        {"bytes", level.failed_bytes},
                        {"live_bytes", level.live_bytes_at_failure}};
  return Joined(Identity(*level.process),
                {{"gpu", IndexOf(history.gpu)},
                 {"capacity_bytes", history.gpu ? Json(history.gpu->vram_bytes()) : Json()},
                 {"peak_bytes", level.peak_bytes},
                 {"peak_ns", Exact(level.peak_ns)},
                 {"live_bytes", level.live_bytes},
                 {"is_lower_bound", is_lower_bound},
                 {"allocations", level.allocations},
                 {"failed_allocations", level.failures},
                 {"first_failure", IfKnown(level.failures != 0, failure)},
                 {"bytes_over_time", history.bytes}});
}

Json StepJson(const analysis::Step& step) {
  return {{"number", step.number},
          {"marker", IfKnown(!step.marker.empty(), ValidUtf8(step.marker))},
          {"start_ns", Exact(step.span.first_ns)},
          {"duration_ns", step.length_ns()},
          {"kernel_calls", step.kernels},
          {"busy_ns", step.busy_ns},
          {"busy_is_lower_bound", step.has_unknown_time}};
}

Json StepsJson(const analysis::Steps& steps) {
  const Json typical = Joined(StepJson(steps.typical),
                              {{"families", ListOf(SumByFamily(steps.typical_kernels), FamilyJson)},
                               {"kernels", TotalList(steps.typical_kernels)},
                               {"idle", ListOf(steps.typical_idle, CauseJson)}});
  return Joined(Identity(*steps.process),
                {{"source", NameOf(steps.source)},
                 {"source_name", IfKnown(!steps.source_name.empty(), ValidUtf8(steps.source_name))},
                 {"time", Durations(steps.durations)},
                 {"typical", typical},
                 {"outlier_limit_ns", steps.outlier_limit_ns},
                 {"outlier_count", steps.outlier_count},
                 {"outliers", ListOf(steps.outliers, StepJson)},
                 {"each", ListOf(steps.listed, StepJson)}});
}

Json ShapeJson(const analysis::ShapeTotal& total, const analysis::NameTable& names) {
  Json row = Joined({{"name", ValidUtf8(names[total.kernel])}}, Durations(total.durations));
  if (const auto& shape = total.shape) {
    row.update({{"grid", shape->grid},
                {"workgroup", shape->workgroup},
                {"vgprs", shape->vgprs},
                {"accum_vgprs", shape->accum_vgprs},
                {"sgprs", shape->sgprs},
                {"lds_bytes", shape->lds_bytes},
                {"scratch_bytes", shape->scratch_bytes}});
  }
  row["occupancy"] = nullptr;
  if (const auto& occupancy = total.occupancy) {
    row["occupancy"] = {{"share", occupancy->share},
                        {"waves_per_simd", occupancy->waves_per_simd},
                        {"limit", occupancy->limit},
                        {"grid_fill", occupancy->grid_fill}};
  }
  return row;
}

Json StreamJson(const analysis::StreamTotal& stream, const analysis::NameTable& names) {
  return Joined(
      Identity(*stream.process),
      {{"gpu", IndexOf(stream.gpu)},
       {"stream_id", IfKnown(stream.stream_id != 0, stream.stream_id)},
       {"name", ValidUtf8(stream.title)},
       {"queue_ids", stream.queue_ids},
       {"start_ns", Exact(stream.span.first_ns)},
       {"duration_ns", stream.span.length_ns()},
       {"kernel_calls", stream.kernels},
       {"kernel_ns", stream.kernel_ns},
       {"copy_calls", stream.copies},
       {"copy_ns", stream.copy_ns},
       {"bytes", stream.bytes},
       {"top_kernel", stream.kernels != 0 ? Json(ValidUtf8(names[stream.top_kernel])) : Json()}});
}

Json GapJson(const analysis::Gap& gap, const analysis::NameTable& names) {
  auto activity_json = [&](const analysis::HostActivity& activity) -> Json {
    return {{"kind", analysis::KindName(activity.kind)},
            {"name", ValidUtf8(names[activity.name])},
            {"overlap_ns", activity.overlap_ns}};
  };
  return Joined(Identity(*gap.process), {{"gpu", gap.gpu->index()},
                                         {"start_ns", Exact(gap.span.first_ns)},
                                         {"duration_ns", gap.span.length_ns()},
                                         {"previous_kernel", ValidUtf8(names[gap.previous_kernel])},
                                         {"next_kernel", ValidUtf8(names[gap.next_kernel])},
                                         {"next_submit_ns", Exact(gap.submit_ns)},
                                         {"thread_id", gap.thread_id},
                                         {"host", ListOf(gap.host, activity_json)},
                                         {"causes", ListOf(gap.causes, CauseJson)}});
}

Json UnfinishedJson(const analysis::Unfinished& event, const analysis::NameTable& names) {
  Json row = Joined(Identity(*event.process), {{"kind", analysis::KindName(event.kind)},
                                               {"name", ValidUtf8(names[event.name])},
                                               {"status", analysis::StatusName(event.status)},
                                               {"thread_id", event.thread_id},
                                               {"submit_ns", Exact(event.submit_ns)}});
  if (event.status == ROCPROFD_WORK_IN_FLIGHT) row["age_ns"] = event.age_ns;
  if (event.dispatch_id != 0) row["dispatch_id"] = Exact(event.dispatch_id);
  if (event.gpu == nullptr) return row;
  return Joined(row, {{"gpu", event.gpu->index()}, {"queue_id", event.queue_id}});
}

Json UnfinishedTotals(const analysis::Report& report) {
  Json totals = {{"in_flight", 0}, {"completion_not_seen", 0}, {"untimed", 0}};
  for (const auto& [status, count] : report.unfinished_totals) {
    totals[std::string(analysis::StatusName(status))] = count;
  }
  return totals;
}

Json UntracedQueueJson(const analysis::UntracedQueue& queue) {
  return Joined(
      Identity(*queue.process),
      {{"gpu", queue.gpu->index()}, {"queue_id", queue.queue_id}, {"reason", queue.reason}});
}

Json RankJson(const analysis::Rank& rank) {
  Json cause;
  if (rank.straggling == analysis::Straggling::kSlowKernels) cause = "slow_kernels";
  if (rank.straggling == analysis::Straggling::kLateToCollectives) cause = "late_to_collectives";
  return Joined(
      Identity(*rank.process),
      {{"gpus", ListOf(rank.gpus, [](const analysis::GpuUse& use) { return use.gpu->index(); })},
       {"kernel_calls", rank.kernels},
       {"busy_ns", rank.busy_ns},
       {"idle_ns", rank.idle_ns},
       {"unknown_ns", rank.unknown_ns},
       {"compute_ns", rank.compute_ns},
       {"collective_ns", rank.collective_ns},
       {"slowdown", rank.slowdown},
       {"waited_for_ns", rank.waited_for_ns},
       {"straggler", cause}});
}

Json MarkJson(const Total& mark) {
  return {{"name", ValidUtf8(mark.name)}, {"calls", mark.durations.count()}};
}

Json ProcessJson(const analysis::Process& process) {
  return Joined(Identity(process), {{"key", Exact(process.key)}, {"name", process.info().name()}});
}

}  // namespace

void PrintReportJson(CaptureView& view, const analysis::Report& report,
                     const thread_trace::Inspection& thread_traces) {
  const analysis::NameTable& names = view.names();
  Json json = Json::object();
  json["session_id"] = view.reader().session().id();
  json["hostname"] = view.reader().node().hostname();
  if (const auto& nodes = view.reader().session().nodes(); !nodes.empty())
    json["nodes"] = ListOf(nodes, JsonOf);
  json["origin_ns"] = Exact(view.origin_ns());
  json["start_ns"] = Exact(std::min(report.session.time.first_ns, report.session.time.last_ns));
  json["duration_ns"] = report.session.time.length_ns();
  json["findings"] = ListOf(report.findings, FindingJson);
  json["processes"] = ListOf(view.processes(), ProcessJson);
  json["gpus"] = ListOf(report.gpus, GpuJson);
  json["families"] = ListOf(report.families, FamilyJson);
  json["kernels"] = TotalList(report.kernels, AddKernelDetails);
  json["launch_latency"] = Durations(report.launch_latency);
  json["queue_wait"] = Durations(report.queue_wait);
  json["idle"] = ListOf(report.idle, CauseJson);
  json["gaps"] = ListOf(report.gaps, [&](const auto& gap) { return GapJson(gap, names); });
  json["copies"] = TotalList(report.copies, AddCopyDetails);
  json["memory"] = ListOf(report.memory, [&](const auto& history) {
    return MemoryJson(history, !report.session.saw_start);
  });
  json["allocations"] = TotalList(report.allocations, AddBytes);
  AddStallsJson(view, report.stalls, json);
  json["hip_calls"] = TotalList(report.hip_calls);
  json["hsa_calls"] = TotalList(report.hsa_calls);
  json["rccl_calls"] = TotalList(report.rccl_calls);
  json["collectives"] = ListOf(report.collectives, CollectiveJson);
  json["ranges"] = TotalList(report.ranges, AddKernelsWithin);
  json["marks"] = ListOf(report.marks, MarkJson);
  if (report.options.ranks) json["ranks"] = ListOf(report.ranks, RankJson);
  if (report.options.steps) json["steps"] = ListOf(report.steps, StepsJson);
  if (report.options.shapes) {
    json["shapes"] =
        ListOf(report.shapes, [&](const auto& each) { return ShapeJson(each, names); });
  }
  if (report.options.streams) {
    json["streams"] =
        ListOf(report.streams, [&](const auto& each) { return StreamJson(each, names); });
  }
  json["unfinished"] =
      ListOf(report.unfinished, [&](const auto& event) { return UnfinishedJson(event, names); });
  json["unfinished_totals"] = UnfinishedTotals(report);
  json["untraced_queues"] = ListOf(report.untraced_queues, UntracedQueueJson);
  if (!report.counts.empty()) json["counters"] = CountersJson(view, report.counts);
  if (!thread_traces.empty()) json["thread_trace"] = InspectionJson(thread_traces);
  json["completeness"] = JsonOf(view.reader().session().completeness());
  fmt::print("{}", Dump(json));
}

}  // namespace rocprofd::cli
