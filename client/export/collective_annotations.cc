#include "client/export/collective_annotations.h"

#include <fmt/core.h>

#include <algorithm>

#include "client/analysis/collective_terms.h"

namespace rocprofd::exporters {
namespace {

using analysis::CollectiveKernel;

// By ncclDataType_t.
constexpr std::string_view kPyTorchTypes[] = {"Char",   "Byte",     "Int",           "UInt32",
                                              "Long",   "UInt64",   "Half",          "Float",
                                              "Double", "BFloat16", "Float8_e4m3fn", "Float8_e5m2"};

std::string_view PyTorchName(std::string_view name) {
  constexpr std::pair<std::string_view, std::string_view> kNames[] = {
      {"AllReduce", "allreduce"},
      {"AllGather", "_allgather_base"},
      {"ReduceScatter", "_reduce_scatter_base"},
      {"Broadcast", "broadcast"},
      {"Reduce", "reduce"},
      {"Gather", "gather"},
      {"Scatter", "scatter"},
      {"AllToAll", "all_to_all"},
      {"AllToAllv", "all_to_allv"},
      {"Send", "send"},
      {"Recv", "recv"}};
  const auto* known = std::ranges::find(kNames, name, [](const auto& each) { return each.first; });
  return known != std::end(kNames) ? known->second : "coalesced";
}

std::string CommunicatorName(const CollectiveKernel& kernel) {
  return fmt::format("{:016x}", kernel.communicator);
}

}  // namespace

void AnnotateCollective(const CollectiveKernel& kernel, Annotations& out) {
  out.Add("collective", kernel.name);
  if (kernel.operations > 1) out.Add("operations", kernel.operations);
  out.Add("bytes", kernel.bytes);
  out.Add("data_type", analysis::DataTypeName(kernel.data_type));
  out.Add("communicator", CommunicatorName(kernel));
  out.Add("sequence", kernel.sequence);
  out.Add("rank", kernel.rank);
  out.Add("ranks", kernel.ranks);
  AnnotateCollectiveTimes(kernel, out);
}

void AnnotateCollectiveTimes(const CollectiveKernel& kernel, Annotations& out) {
  const std::string_view* name = kCollectiveTimes;
  out.Add(*name++, kernel.dispatch_id);
  out.Add(*name++, kernel.time.first_ns);
  out.Add(*name++, kernel.time.last_ns);
  out.Add(*name++, kernel.overlap_ns);
  out.AddReal(*name++, kernel.BusBandwidth());
  if (!kernel.transfer_ns) return;
  out.Add(*name++, *kernel.transfer_ns);
  out.Add(*name++, kernel.waiting_ns());
  const v1::Process& last = kernel.last_to_arrive->info();
  out.Add(*name++, last.pid());
  if (last.has_rank()) out.Add(*name, last.rank());
}

void AnnotateCollectiveAsPyTorch(const CollectiveKernel& kernel, Annotations& out) {
  const uint64_t elements = kernel.bytes / std::max(analysis::DataTypeBytes(kernel.data_type), 1U);
  const uint64_t part = elements / std::max(kernel.ranks, 1U);
  out.Add("Collective name", PyTorchName(kernel.name));
  out.Add("In msg nelems", kernel.name == "AllGather" || kernel.name == "Gather" ? part : elements);
  out.Add("Out msg nelems",
          kernel.name == "ReduceScatter" || kernel.name == "Scatter" ? part : elements);
  out.Add("Group size", kernel.ranks);
  if (kernel.data_type < std::size(kPyTorchTypes))
    out.Add("dtype", kPyTorchTypes[kernel.data_type]);
  out.Add("Process Group Name", CommunicatorName(kernel));
  out.Add("Seq", kernel.sequence);
}

const CollectiveKernel* FindTimed(const analysis::CollectiveKernels& kernels, uint64_t launch_id) {
  const auto found = kernels.find(launch_id);
  return found != kernels.end() && found->second.dispatch_id != 0 ? &found->second : nullptr;
}

}  // namespace rocprofd::exporters
