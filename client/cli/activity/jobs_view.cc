#include "client/cli/activity/jobs_view.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/units.h"
#include "client/analysis/labels.h"
#include "client/cli/output.h"

namespace rocprofd::cli {
namespace {

using activity::RankedJob;
using Summary = v1::JobSummary;

constexpr size_t kKernelWidth = 32;
constexpr size_t kShortIdDigits = 12;
constexpr double kJoulesPerWattHour = 3600;

double Hours(uint64_t ns) { return static_cast<double>(ns) / (3600 * kSecond); }

std::string FormatHours(uint64_t ns) {
  const double hours = Hours(ns);
  return fmt::format("{:.{}f}", hours, hours < 0.1 ? 4 : hours < 10 ? 2 : 1);
}

std::string FormatEnergy(double joules) {
  const double watt_hours = joules / kJoulesPerWattHour;
  if (watt_hours >= 1000) return fmt::format("{:.1f} kWh", watt_hours / 1000);
  return fmt::format("{:.{}f} Wh", watt_hours, watt_hours < 10 ? 2 : 0);
}

// Returns the busy share of the time that is known to have been either busy or idle.
std::optional<double> BusyShare(const Summary& job) {
  if (job.busy_ns() + job.idle_ns() == 0) return std::nullopt;
  return static_cast<double>(job.busy_ns()) / static_cast<double>(job.busy_ns() + job.idle_ns());
}

std::string NameOf(const Summary& job) {
  const v1::Pod& pod = job.pod();
  switch (job.kind()) {
    case Summary::KIND_JOB:
      return "job " + job.job();
    case Summary::KIND_POD:
      return "pod " + PodName(pod);
    case Summary::KIND_CONTAINER:
      return "container " + job.container_id().substr(0, kShortIdDigits);
    case Summary::KIND_OTHERS:
      return job.has_pod() ? "other pods of " + pod.namespace_() : "others";
    default:
      return fmt::format("pid {}", job.pid());
  }
}

std::string UserOf(const Summary& job) {
  if (!job.user().empty()) return job.user();
  return job.has_pod() && job.kind() != Summary::KIND_JOB ? "-" : std::to_string(job.uid());
}

std::string HostsOf(const RankedJob& job) {
  const std::string& first = job.nodes.front().host;
  return job.nodes.size() == 1 ? first : fmt::format("{} +{}", first, job.nodes.size() - 1);
}

std::string FaultOf(const v1::Death& death) {
  std::string words = EnumWord(v1::GpuFault::Type_Name(death.gpu_fault().type()), "TYPE_");
  std::ranges::replace(words, '_', ' ');
  return "GPU " + words;
}

std::string CauseOf(const v1::Death& death) {
  if (death.has_gpu_fault()) return FaultOf(death);
  if (death.out_of_memory()) return "out of memory";
  if (death.has_exit_status()) return fmt::format("exit {}", death.exit_status());
  return death.has_signal() ? SignalName(death.signal()) : "killed";
}

const char* StateOf(const Summary& job) {
  if (job.running() != 0) return "running";
  if (job.failed() != 0) return "failed";
  return job.succeeded() == job.processes() ? "done" : "ended";
}

std::string StateWithCause(const Summary& job) {
  if (job.failed() == 0) return StateOf(job);
  if (!job.has_first_failure()) return fmt::format("{} failed", job.failed());
  const std::string cause = CauseOf(job.first_failure().death());
  return job.running() != 0 ? "running, after " + cause : cause;
}

std::vector<std::string> RowOf(const RankedJob& ranked) {
  const Summary& job = ranked.sum;
  const std::optional<double> busy = BusyShare(job);
  return {NameOf(job),
          UserOf(job),
          HostsOf(ranked),
          std::to_string(ranked.CountGpus()) + (job.shared_gpu() ? "*" : " "),
          busy ? FormatHours(job.idle_ns()) : "-",
          FormatHours(job.held_ns()),
          busy ? fmt::format("{}{:.0f}%", job.busy_is_sampled() ? "~" : "", 100 * *busy) : "-",
          FormatSize(job.peak_vram_bytes()),
          job.has_energy_joules() ? FormatEnergy(job.energy_joules()) : "-",
          StateWithCause(job),
          job.name().empty() ? "-" : job.name(),
          job.kernels().empty() ? "-" : analysis::ShortName(job.kernels(0).name(), kKernelWidth)};
}

Summary Total(std::span<const RankedJob> jobs) {
  Summary total;
  for (const RankedJob& job : jobs) {
    total.set_held_ns(total.held_ns() + job.sum.held_ns());
    total.set_busy_ns(total.busy_ns() + job.sum.busy_ns());
    total.set_idle_ns(total.idle_ns() + job.sum.idle_ns());
    if (job.sum.has_energy_joules())
      total.set_energy_joules(total.energy_joules() + job.sum.energy_joules());
  }
  return total;
}

Json FiguresOf(const Summary& job) {
  const std::optional<double> busy = BusyShare(job);
  return {{"idle_gpu_hours", Hours(job.idle_ns())},
          {"busy_gpu_hours", Hours(job.busy_ns())},
          {"held_gpu_hours", Hours(job.held_ns())},
          {"busy_share", IfKnown(busy.has_value(), busy.value_or(0))},
          {"energy_joules", IfKnown(job.has_energy_joules(), job.energy_joules())}};
}

Json FailureOf(const RankedJob& job) {
  if (!job.sum.has_first_failure()) return {};
  const Summary::Failure& failure = job.sum.first_failure();
  const v1::Death& death = failure.death();
  return {{"host", job.host_of_first_failure},
          {"pid", failure.pid()},
          {"name", failure.name()},
          {"unix_ns", std::to_string(failure.unix_ns())},
          {"exit_status", IfKnown(death.has_exit_status(), death.exit_status())},
          {"signal", IfKnown(death.has_signal(), death.signal())},
          {"out_of_memory", death.out_of_memory()},
          {"gpu_fault", IfKnown(death.has_gpu_fault(), FaultOf(death))}};
}

Json JobOf(const RankedJob& ranked) {
  const Summary& job = ranked.sum;
  auto host_of = [](const RankedJob::Node& node) {
    const Summary& part = *node.summary;
    Json json = {{"host", node.host},
                 {"gpus", ListOf(part.gpus(), std::identity())},
                 {"pid", IfKnown(part.pid() != 0, part.pid())}};
    json.update(FiguresOf(part));
    return json;
  };
  auto kernel_of = [](const Summary::Kernel& kernel) -> Json {
    return {{"name", kernel.name()}, {"calls", kernel.calls()}, {"total_ns", kernel.total_ns()}};
  };
  Json json = {{"kind", EnumWord(Summary::Kind_Name(job.kind()), "KIND_")},
               {"job", job.job()},
               {"pod", job.has_pod() ? JsonOf(job.pod()) : Json()},
               {"container_id", job.container_id()},
               {"uid", job.uid()},
               {"user", job.user()},
               {"name", job.name()},
               {"command", job.command()},
               {"gpus", ranked.CountGpus()}};
  json.update(FiguresOf(job));
  json.update({{"busy_is_sampled", job.busy_is_sampled()},
               {"shared_gpu", job.shared_gpu()},
               {"peak_vram_bytes", job.peak_vram_bytes()},
               {"first_unix_ns", std::to_string(job.first_unix_ns())},
               {"last_unix_ns", std::to_string(job.last_unix_ns())},
               {"unobserved_ns", job.unobserved_ns()},
               {"state", StateOf(job)},
               {"processes", job.processes()},
               {"running", job.running()},
               {"succeeded", job.succeeded()},
               {"failed", job.failed()},
               {"first_failure", FailureOf(ranked)},
               {"kernels", ListOf(job.kernels(), kernel_of)},
               {"hosts", ListOf(ranked.nodes, host_of)}});
  return json;
}

}  // namespace

std::string JobsText(std::span<const RankedJob> jobs, size_t limit, uint64_t since_unix_ns) {
  const std::string since = since_unix_ns != 0 ? " since " + FormatTime(since_unix_ns) : "";
  if (jobs.empty()) return fmt::format("No job that you may see has held a GPU{}.\n", since);
  const auto listed = jobs.first(std::min(limit, jobs.size()));
  Table table({"JOB", "USER", "HOSTS", ">GPUS", ">IDLE GPU-H", ">HELD GPU-H", ">BUSY", ">PEAK VRAM",
               ">ENERGY", "STATE", "COMMAND", "TOP KERNEL"});
  for (const RankedJob& job : listed) table.AddRow(RowOf(job));
  std::vector<std::string> lines = table.ToLines();
  if (listed.size() < jobs.size())
    lines.push_back(fmt::format("... and {} more; --limit lists them", jobs.size() - limit));

  const Summary total = Total(jobs);
  lines.push_back(fmt::format("\nIn all, {} of the {} GPU-hours held{} were idle.",
                              FormatHours(total.idle_ns()), FormatHours(total.held_ns()), since));
  auto note_if = [&](auto figure, const char* note) {
    if (std::ranges::any_of(listed, [&](const RankedJob& job) { return (job.sum.*figure)() != 0; }))
      lines.emplace_back(note);
  };
  note_if(&Summary::busy_is_sampled,
          "~ is from samples of the driver's load, since not all its dispatches were traced.");
  note_if(&Summary::shared_gpu,
          "* shared a GPU. Each job there counts as holding it, and gets a share of its energy.");
  note_if(&Summary::unobserved_ns,
          "Some ran on while a daemon was down. That time is left out, and --json has its length.");
  return absl::StrJoin(lines, "\n") + "\n";
}

Json JobsJson(std::span<const RankedJob> jobs, size_t limit,
              std::span<const activity::NodeJobs> nodes, uint64_t since_unix_ns) {
  uint64_t kept_since_unix_ns = 0;
  for (const activity::NodeJobs& node : nodes)
    kept_since_unix_ns = std::max(kept_since_unix_ns, node.listed.kept_since_unix_ns());
  return {{"since_unix_ns", std::to_string(since_unix_ns)},
          {"kept_since_unix_ns", std::to_string(kept_since_unix_ns)},
          {"total", FiguresOf(Total(jobs))},
          {"jobs", ListOf(jobs.first(std::min(limit, jobs.size())), JobOf)}};
}

}  // namespace rocprofd::cli
