#include "client/cli/activity/activity_json.h"

#include <fmt/core.h>

#include <optional>

#include "base/text.h"
#include "client/analysis/collective_terms.h"
#include "client/cli/activity/host_text.h"
#include "client/cli/json.h"
#include "rocprofd/abi/clock.h"

namespace rocprofd::cli {
namespace {

using activity::NodeAnswer;
using activity::ProcessStatus;

Json OrNull(std::optional<uint32_t> value) { return IfKnown(value.has_value(), value.value_or(0)); }

Json HostOf(const NodeAnswer& node) {
  const bool ok = node.activity.ok();
  return {{"host", node.Name()},
          {"error", IfKnown(!ok, MessageOf(node.activity.status()))},
          {"traces_always", ok ? Json(node.activity->traces_always()) : Json()}};
}

Json WorkOf(const ProcessStatus& status) {
  const v1::Work& work = status.work();
  const v1::Node& node = status.node->activity->node();
  auto queue_of = [&](const v1::QueueActivity& queue) -> Json {
    const v1::Certainty certainty = status.CertaintyOf(queue);
    const bool answered = certainty != v1::CERTAINTY_CERTAIN ||
                          status.activity->state() == v1::ProcessActivity::STATE_ANSWERED;
    const std::string_view before = status.KernelBefore(queue);
    return {{"queue", queue.queue_id()},
            {"gpu", OrNull(activity::GpuIndex(node, queue.gpu_id()))},
            {"state", !answered         ? "completion_not_seen"
                      : queue.blocked() ? "blocked"
                                        : "running"},
            {"kernel", queue.kernel()},
            {"certainty", certainty == v1::CERTAINTY_CERTAIN  ? "certain"
                          : certainty == v1::CERTAINTY_LIKELY ? "likely"
                                                              : "near"},
            {"kernel_before", IfKnown(!before.empty(), before)},
            {"in_flight", queue.in_flight()},
            {"age_ns", status.AgeOf(queue.since_ns())}};
  };
  auto marker_of = [&](const v1::OpenMarker& marker) -> Json {
    return {{"text", marker.text()},
            {"thread", marker.thread_id()},
            {"age_ns", status.AgeOf(marker.start_ns())}};
  };
  const Json last_kernel = {{"name", work.last_kernel().name()},
                            {"age_ns", status.AgeOf(work.last_kernel().end_ns())}};
  return {{"queues", ListOf(work.queues(), queue_of)},
          {"copies_in_flight", work.copies_in_flight()},
          {"last_kernel", IfKnown(work.has_last_kernel(), last_kernel)},
          {"open_markers", ListOf(work.open_markers(), marker_of)},
          {"traced_from_start", work.traced_from_start()},
          {"untraced_queues", status.process().untraced_queues()},
          {"unseen", ListOf(work.unseen(), [](int gap) { return v1::Gap_Name(gap); })},
          {"dropped", work.dropped()}};
}

Json ThreadsOf(const v1::Host& host) {
  auto thread_of = [](const v1::HostThread& thread) -> Json {
    return {{"thread", thread.thread_id()}, {"name", thread.name()},
            {"state", thread.state()},      {"system_call", thread.system_call()},
            {"file", thread.file()},        {"wait_channel", thread.wait_channel()}};
  };
  const std::string no_stacks =
      host.lacks_py_spy() ? kDaemonLacksPySpy : host.python_stacks_error();
  return {{"threads", ListOf(host.threads(), thread_of)},
          {"error", IfKnown(!host.error().empty(), host.error())},
          {"written_bytes_per_second", host.written_bytes_per_second()},
          {"python_stacks", IfKnown(!host.python_stacks().empty(), host.python_stacks())},
          {"python_stacks_error", IfKnown(!no_stacks.empty(), no_stacks)}};
}

Json ProcessOf(const ProcessStatus& status) {
  const v1::Process& process = status.process();
  const v1::Ending& ending = status.activity->ending();
  return {{"rank", IfKnown(process.has_rank(), process.rank())},
          {"host", status.node->Name()},
          {"pid", process.pid()},
          {"name", process.name()},
          {"job", process.job()},
          {"gpu", OrNull(status.Gpu())},
          {"state", NameOf(status.state)},
          {"age_ns", IfKnown(status.since_ns != 0, status.TimeInState())},
          {"exit_status", IfKnown(ending.has_exit_status(), ending.exit_status())},
          {"signal", IfKnown(ending.has_signal(), ending.signal())},
          {"reason", process.reason()},
          {"work", status.depth() != activity::Depth::kNone ? WorkOf(status) : Json()}};
}

Json MemberOf(const ProcessStatus& status) {
  Json process = ProcessOf(status);
  process["depth"] = NameOf(status.depth());
  process["unwatched_reason"] = status.activity->unwatched_reason();
  process["undecided"] = status.is_undecided;
  process["gpu_faults"] = ListOf(status.activity->gpu_faults(), JsonOf);
  process["odd"] = status.is_odd;
  process["on_host"] = status.activity->has_host() ? ThreadsOf(status.activity->host()) : Json();
  return process;
}

Json GroupOf(const activity::Group& group) {
  return {{"state", NameOf(group.state)},
          {"kernel", IfKnown(group.state == activity::State::kInKernel, group.kernel)},
          {"ranks", group.ranks},
          {"processes", ListOf(group.members, MemberOf)}};
}

Json CallOf(const v1::CollectiveCall* call) {
  if (call == nullptr) return {};
  const uint32_t operation = call->operation();
  return {{"operation", analysis::OperationName(operation)},
          {"sequence", call->sequence()},
          {"bytes", call->bytes()},
          {"data_type", analysis::DataTypeName(call->data_type())},
          {"peer", IfKnown(!analysis::WaitsForAll(operation), call->peer())}};
}

Json ParticipantOf(const activity::Participant& participant) {
  Json json = {{"rank", IfKnown(participant.goes_by_job_rank, participant.JobRank())},
               {"communicator_rank", participant.rank},
               {"call", CallOf(participant.call)}};
  if (participant.status.activity == nullptr) return json;
  json["host"] = ValidUtf8(participant.status.node->Name());
  json["pid"] = participant.status.process().pid();
  return json;
}

Json StallOf(const activity::CollectiveStall& stall) {
  return {{"cause", NameOf(stall.cause)},
          {"is_consequence", stall.is_consequence},
          {"communicator", fmt::format("{:016x}", stall.communicator)},
          {"ranks", stall.ranks},
          {"call", CallOf(stall.call)},
          {"age_ns", stall.age_ns},
          {"waiting", ListOf(stall.waiting, ParticipantOf)},
          {"odd", ListOf(stall.odd, ParticipantOf)}};
}

Json LoadOf(const activity::Load& load) {
  return {{"calls", load.calls},
          {"total_ns", load.total_ns},
          {"calls_per_second", load.calls_per_second},
          {"share", load.share}};
}

Json GpuOf(const activity::GpuRow& row) {
  const v1::GpuUsage& usage = *row.usage;
  return {{"host", row.node->Name()},
          {"index", row.gpu->index()},
          {"name", row.gpu->name()},
          {"busy_percent", IfKnown(usage.has_busy_percent(), usage.busy_percent())},
          {"vram_used_bytes", IfKnown(usage.has_vram_used_bytes(), usage.vram_used_bytes())},
          {"vram_total_bytes", IfKnown(usage.has_vram_total_bytes(), usage.vram_total_bytes())},
          {"power_watts", IfKnown(usage.has_power_watts(), usage.power_watts())},
          {"temperature_celsius",
           IfKnown(usage.has_temperature_celsius(), usage.temperature_celsius())},
          {"unresponsive", usage.unresponsive()},
          {"processes", row.processes}};
}

}  // namespace

std::string HangJson(const activity::HangReport& report, std::span<const NodeAnswer> nodes,
                     uint64_t threshold_ns) {
  auto job_of = [](const activity::Job& job) -> Json {
    return {{"id", job.id},
            {"verdict", NameOf(job.verdict)},
            {"saving", job.is_saving},
            {"collectives", ListOf(job.stalls, StallOf)},
            {"groups", ListOf(job.groups, GroupOf)}};
  };
  return Dump({{"verdict", NameOf(report.verdict)},
               {"threshold_ns", threshold_ns},
               {"jobs", ListOf(report.jobs, job_of)},
               {"hosts", ListOf(nodes, HostOf)}});
}

std::string TopJson(const activity::TopFrame& frame) {
  auto process_of = [](const activity::ProcessRow& row) {
    Json process = ProcessOf(row.status);
    process["vram_bytes"] = row.VramBytes();
    process["load"] = row.load ? LoadOf(*row.load) : Json();
    return process;
  };
  auto kernel_of = [](const activity::KernelRow& row) -> Json {
    return {{"name", row.name}, {"processes", row.processes}, {"load", LoadOf(row.load)}};
  };
  return Dump({{"unix_ns", std::to_string(abi::ReadNs(CLOCK_REALTIME))},
               {"hosts", ListOf(frame.nodes, HostOf)},
               {"gpus", ListOf(frame.gpus, GpuOf)},
               {"processes", ListOf(frame.processes, process_of)},
               {"kernels", ListOf(frame.kernels, kernel_of)}},
              kOneLine);
}

}  // namespace rocprofd::cli
