#include "client/cli/node_listing.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "client/cli/output.h"
#include "client/connection/connection.h"

namespace rocprofd::cli {
namespace {

constexpr size_t kCommandWidth = 60;

// The node's indexes, in the order that the process sees them.
std::string GpuIndexes(const v1::Node& node, const v1::Process& process) {
  std::vector<std::string> indexes;
  for (const uint32_t gpu_id : process.gpu_ids()) {
    const auto gpu = std::ranges::find(node.gpus(), gpu_id, &v1::Gpu::gpu_id);
    indexes.push_back(gpu != node.gpus().end() ? std::to_string(gpu->index()) : "?");
  }
  return indexes.empty() ? "-" : absl::StrJoin(indexes, ",");
}

std::string Queues(const v1::Process& process) {
  if (!process.reason().empty()) return "-";
  if (process.untraced_queues() == 0) return std::to_string(process.queues());
  return fmt::format("{} ({} untraced)", process.queues(), process.untraced_queues());
}

}  // namespace

Outcome ListGpus(const Globals& globals) {
  ASSIGN_OR_RETURN(const auto daemon, client::Connection::Open(globals.host));
  const v1::Node& node = daemon->node();
  if (globals.json) {
    PrintJson(node);
  } else if (node.gpus().empty()) {
    fmt::print("No GPU: {}.\n", Printable(node.no_gpu_reason()));
  } else {
    Table table({">GPU", "NAME", "TARGET", "PCI ADDRESS", ">ID", "UUID", ">CUS", ">MEMORY"});
    for (const v1::Gpu& gpu : node.gpus()) {
      table.AddRow({std::to_string(gpu.index()), gpu.name(), gpu.architecture(), gpu.pci_address(),
                    std::to_string(gpu.gpu_id()), gpu.uuid(), std::to_string(gpu.compute_units()),
                    FormatSize(gpu.vram_bytes())});
    }
    table.Print();
  }
  return kExitDone;
}

Outcome ListProcesses(const Globals& globals) {
  ASSIGN_OR_RETURN(const auto daemon, client::Connection::Open(globals.host));
  ASSIGN_OR_RETURN(const v1::ListProcessesResponse listed, daemon->ListProcesses());
  if (globals.json) {
    PrintJson(listed);
    return kExitDone;
  }
  Table table({">PID", ">UID", "AGENT", "GPUS", "QUEUES", "COMMAND"});
  for (const v1::Process& process : listed.processes()) {
    std::string command = absl::StrJoin(process.command(), " ");
    if (command.size() > kCommandWidth)
      command.replace(kCommandWidth - 3, std::string::npos, "...");
    table.AddRow({std::to_string(process.pid()), std::to_string(process.uid()),
                  EnumWord(v1::AgentState_Name(process.agent_state()), "AGENT_STATE_"),
                  GpuIndexes(daemon->node(), process), Queues(process), command});
  }
  table.Print();
  for (const v1::Process& process : listed.processes()) {
    if (!process.reason().empty())
      fmt::print("{}: {}.\n", process.pid(), Printable(process.reason()));
  }
  return kExitDone;
}

}  // namespace rocprofd::cli
