#include "client/merge/node_part.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>

namespace rocprofd::merge {
namespace {

// The driver's ids have 16 bits, so in decimal both the node and the id can still be read.
constexpr uint32_t kGpuIdsPerNode = 100'000;

ClockHistory HistoryOf(const NodePart& part) {
  return {OnBootOf(part.node, part.clock->first), OnBootOf(part.node, part.clock->last)};
}

int64_t LeadOverUs(const NodePart& part) {
  const ClockReading reading = HistoryOf(part).last;
  return static_cast<int64_t>(reading.node.boottime_ns() - reading.our_ns);
}

}  // namespace

absl::Status NodePart::UpdateClock(client::Connection& daemon) {
  ASSIGN_OR_RETURN(const ClockReading now, ReadClock(daemon));
  clock = {clock ? clock->first : now, now};
  return absl::OkStatus();
}

uint32_t NodePart::IndexesTaken() const {
  uint32_t count = 1;
  for (const v1::Gpu& gpu : node.gpus()) count = std::max(count, gpu.gpu_id() / kGpuIdsPerNode);
  return count;
}

uint32_t NodePart::GpuId(uint32_t gpu_id) const {
  if (gpu_id == 0 || is_only_node) return gpu_id;
  const uint32_t node_number = has_several_nodes() ? gpu_id / kGpuIdsPerNode : 1;
  return (index + node_number) * kGpuIdsPerNode + gpu_id % kGpuIdsPerNode;
}

void NodePart::Translate(v1::Process& process) const {
  if (!is_only_node && !has_several_nodes()) process.set_hostname(hostname);
  for (uint32_t& gpu_id : *process.mutable_gpu_ids()) gpu_id = GpuId(gpu_id);
}

void Align(std::span<NodePart> parts) {
  std::map<std::string, int> namesakes;
  const NodePart* reference = nullptr;
  for (const NodePart& part : parts) {
    ++namesakes[part.node.hostname()];
    if (part.clock && (reference == nullptr || LeadOverUs(part) > LeadOverUs(*reference)))
      reference = &part;
  }
  for (NodePart& part : parts) {
    const std::string& name = part.node.hostname();
    part.title = part.hostname =
        name.empty() || namesakes[name] == 1 ? name : fmt::format("{}#{}", name, part.index + 1);
    if (!part.clock || &part == reference) {
      part.offset = {};
      continue;
    }
    capture::TimeSpan span = part.span;
    if (part.session && part.session->has_started())
      span.Include(part.session->started().boottime_ns());
    part.offset = CompareClocks(HistoryOf(part), HistoryOf(*reference), span);
  }
}

}  // namespace rocprofd::merge
