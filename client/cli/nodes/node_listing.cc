#include "client/cli/nodes/node_listing.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <vector>

#include "base/text.h"
#include "client/activity/process_status.h"
#include "client/cli/host_results.h"
#include "client/cli/output.h"

namespace rocprofd::cli {
namespace {

using client::Cluster;
using client::Connection;
using Row = std::vector<std::string>;

constexpr size_t kCommandWidth = 60;

struct NodeProcesses {
  v1::Node node;
  v1::ListProcessesResponse listed;
};

// Leaves out the columns in which no row has anything, such as HOST for one host.
void PrintUsedColumns(Row headings, std::vector<Row> rows, const Row& optional) {
  for (const std::string& heading : optional) {
    const auto column = std::ranges::find(headings, heading) - headings.begin();
    if (std::ranges::any_of(rows, [&](const Row& row) { return !row[column].empty(); })) continue;
    headings.erase(headings.begin() + column);
    for (Row& row : rows) row.erase(row.begin() + column);
  }
  Table table(headings);
  for (const Row& row : rows) table.AddRow(row);
  table.Print();
}

std::string Prefixed(const std::string& host, const std::string& text) {
  return Printable(host.empty() ? text : host + ": " + text);
}

// Returns the node's indexes of the process's GPUs, in the order in which the process sees them.
std::string GpuIndexes(const v1::Node& node, const v1::Process& process) {
  std::vector<std::string> indexes;
  for (const uint32_t gpu_id : process.gpu_ids()) {
    const std::optional<uint32_t> index = activity::GpuIndex(node, gpu_id);
    indexes.push_back(index ? std::to_string(*index) : "?");
  }
  return indexes.empty() ? "-" : absl::StrJoin(indexes, ",");
}

std::string Queues(const v1::Process& process) {
  if (!process.reason().empty()) return "-";
  if (process.untraced_queues() == 0) return std::to_string(process.queues());
  return fmt::format("{} ({} untraced)", process.queues(), process.untraced_queues());
}

Row RowOf(const v1::Gpu& gpu) {
  return {gpu.hostname(),
          std::to_string(gpu.index()),
          gpu.name(),
          gpu.architecture(),
          gpu.pci_address(),
          std::to_string(gpu.gpu_id()),
          gpu.uuid(),
          std::to_string(gpu.compute_units()),
          FormatSize(gpu.vram_bytes())};
}

Row RowOf(const v1::Node& node, const v1::Process& process) {
  return {process.hostname(),
          std::to_string(process.pid()),
          std::to_string(process.uid()),
          process.job(),
          PodName(process.pod()),
          process.has_rank() ? std::to_string(process.rank()) : "",
          EnumWord(v1::AgentState_Name(process.agent_state()), "AGENT_STATE_"),
          GpuIndexes(node, process),
          Queues(process),
          CutWithEllipsis(absl::StrJoin(process.command(), " "), kCommandWidth)};
}

}  // namespace

Outcome ListGpus(const Globals& globals, const std::string& job) {
  ASSIGN_OR_RETURN(const Cluster cluster, Cluster::Resolve(globals.host, job));
  const auto nodes = cluster.Call(globals.connect_timeout_ns, [](Connection& daemon) {
    return absl::StatusOr<v1::Node>(daemon.node());
  });
  const HostResults results(cluster, nodes);
  RETURN_IF_ERROR(results.Check());
  v1::Node all;
  std::vector<Row> rows;
  std::string notes;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (!nodes[i].ok()) continue;
    const std::string host = results.Label(i);
    if (nodes[i]->gpus().empty())
      notes += Prefixed(host, "No GPU: " + nodes[i]->no_gpu_reason()) + ".\n";
    for (v1::Gpu gpu : nodes[i]->gpus()) {
      gpu.set_hostname(host);
      gpu.set_index_on_host(gpu.index());
      rows.push_back(RowOf(gpu));
      *all.add_gpus() = std::move(gpu);
    }
  }
  if (globals.json) {
    results.PrintJson(cluster.size() == 1 ? *nodes[0] : all);
  } else {
    if (!rows.empty()) {
      PrintUsedColumns(
          {"HOST", ">GPU", "NAME", "TARGET", "PCI ADDRESS", ">ID", "UUID", ">CUS", ">MEMORY"},
          std::move(rows), {"HOST"});
    }
    fmt::print("{}", notes);
  }
  return results.Conclude();
}

Outcome ListProcesses(const Globals& globals, const std::string& job) {
  ASSIGN_OR_RETURN(const Cluster cluster,
                   Cluster::Resolve(globals.host, job, {.only_nodes_in_use = true}));
  const auto answers = cluster.Call(
      globals.connect_timeout_ns, [](Connection& daemon) -> absl::StatusOr<NodeProcesses> {
        ASSIGN_OR_RETURN(v1::ListProcessesResponse listed, daemon.ListProcesses());
        return NodeProcesses{daemon.node(), std::move(listed)};
      });
  const HostResults results(cluster, answers);
  RETURN_IF_ERROR(results.Check());
  v1::ListProcessesResponse all;
  std::vector<Row> rows;
  for (size_t i = 0; i < answers.size(); ++i) {
    if (!answers[i].ok()) continue;
    for (v1::Process process : answers[i]->listed.processes()) {
      if (!cluster.HasProcess(process)) continue;
      process.set_hostname(results.Label(i));
      rows.push_back(RowOf(answers[i]->node, process));
      *all.add_processes() = std::move(process);
    }
  }
  if (globals.json) {
    results.PrintJson(all);
    return results.Conclude();
  }
  PrintUsedColumns(
      {"HOST", ">PID", ">UID", "JOB", "POD", ">RANK", "AGENT", "GPUS", "QUEUES", "COMMAND"},
      std::move(rows), {"HOST", "JOB", "POD", ">RANK"});
  for (const v1::Process& process : all.processes()) {
    if (process.reason().empty()) continue;
    fmt::print("{}.\n", Prefixed(process.hostname(),
                                 fmt::format("{}: {}", process.pid(), process.reason())));
  }
  return results.Conclude();
}

}  // namespace rocprofd::cli
