#include "client/export/rocprofv3_terms.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <array>

#include "base/status.h"
#include "capture/schema.h"
#include "rocprofd/abi/functions.h"

namespace rocprofd::exporters {
namespace {

uint64_t Quotient(uint64_t dividend, uint64_t divisor) {
  return divisor == 0 ? 0 : dividend / divisor;
}

KindTerms MakeTerms(const capture::Schema& schema) {
  switch (schema.kind) {
    case ROCPROFD_KIND_KERNEL_DISPATCH:
      return {"KERNEL_DISPATCH", "kernel", "kernel_dispatch"};
    case ROCPROFD_KIND_HSA_CALL:
      return {"HSA_API", "hsa_api", "hsa_api"};
    case ROCPROFD_KIND_HIP_CALL:
      return {"HIP_API", "hip_api", "hip_api"};
    case ROCPROFD_KIND_RCCL_CALL:
      return {"RCCL_API", "rccl_api", "rccl_api"};
    case ROCPROFD_KIND_MEMORY_COPY:
      return {"MEMORY_COPY", "memory_copy", "memory_copy"};
    case ROCPROFD_KIND_MEMORY_ALLOCATION:
      return {"MEMORY_ALLOCATION", "memory_allocation", "memory_allocation"};
    case ROCPROFD_KIND_SCRATCH_MEMORY:
      return {"SCRATCH_MEMORY", "scratch_memory", "scratch_memory"};
    case ROCPROFD_KIND_DRIVER_EVENT:
      return {"KFD", "kfd", "kfd"};
    case ROCPROFD_KIND_MARKER:
      return {"MARKER_API", "marker_api", "marker_api"};
    case ROCPROFD_KIND_COLLECTIVE:
    case ROCPROFD_KIND_DISPATCH_COUNTS:
    case ROCPROFD_KIND_DEVICE_COUNTS:
    case ROCPROFD_KIND_PC_SAMPLE:
    case ROCPROFD_KIND_SHADER_DATA:
    case ROCPROFD_KIND_QUEUE:
    case ROCPROFD_KIND_CODE_OBJECT:
    case ROCPROFD_KIND_KERNEL_SYMBOL:
    case ROCPROFD_KIND_NAME:
    case ROCPROFD_KIND_PAUSE:
      break;
  }
  const std::string word = absl::StrReplaceAll(ToAbsl(schema.singular), {{" ", "_"}, {"-", "_"}});
  return {absl::AsciiStrToUpper(word), absl::AsciiStrToLower(word), absl::AsciiStrToLower(word)};
}

}  // namespace

abi::KindSet ExportedKinds() { return capture::EventKinds() & ~analysis::kHardwareKinds; }

const KindTerms& TermsOf(unsigned kind) {
  static const auto* const kByKind = [] {
    auto* by_kind = new std::array<KindTerms, abi::kMaxKinds>;
    for (const capture::Schema& schema : capture::AllSchemas()) {
      (*by_kind)[schema.kind] = MakeTerms(schema);
    }
    return by_kind;
  }();
  return (*kByKind)[kind];
}

std::string_view WhyUnfinished(const rocprofd_record_t& record) {
  if (!analysis::IsTimed(record)) return analysis::StatusName(analysis::UnfinishedStatusOf(record));
  // Other tools would add its size to the memory in use.
  const bool has_failed = record.kind == ROCPROFD_KIND_MEMORY_ALLOCATION &&
                          analysis::HasFailed(abi::As<rocprofd_allocation_t>(record));
  return has_failed ? "failed" : "";
}

std::string_view TruncatedName(std::string_view kernel_name) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)::";
  size_t begin = 0, end = 0;
  while ((end = kernel_name.find_first_of("<(", begin)) != std::string_view::npos &&
         kernel_name.substr(end).starts_with(kAnonymous)) {
    begin = end + kAnonymous.size();
  }
  std::string_view name = kernel_name.substr(begin, end - begin);
  name.remove_prefix(name.find_last_of(": ") + 1);
  return name.empty() ? kernel_name : name;
}

std::string_view DomainOf(const rocprofd_record_t& record) {
  if (record.kind == ROCPROFD_KIND_HIP_CALL) return "HIP_RUNTIME_API_EXT";
  if (record.kind == ROCPROFD_KIND_MARKER) return "MARKER_CORE_API";
  if (analysis::IsCall(record.kind)) return abi::LibraryOf(record.operation).domain;
  return TermsOf(record.kind).term;
}

std::string HostnameOf(const analysis::Process& process) {
  // Only the processes of a merged capture name their hosts.
  const std::string& own = process.info().hostname();
  return own.empty() ? process.node->hostname() : own;
}

std::string CommandOf(const analysis::Process& process) {
  const v1::Process& info = process.info();
  return info.command().empty() ? info.name() : absl::StrJoin(info.command(), " ");
}

Agent AgentOf(const v1::Gpu& gpu) {
  Agent agent{.node_id = gpu.node_id(),
              .type = "GPU",
              .index_in_type = gpu.index(),
              .name = gpu.architecture(),
              .vendor = "AMD",
              .product = gpu.name(),
              .properties = {gpu.properties().begin(), gpu.properties().end()}};
  auto& values = agent.properties;
  const uint64_t engines = Quotient(values["array_count"], values["simd_arrays_per_engine"]);
  // insert() leaves alone what a driver reports itself. The limits are those of every AMD GPU.
  values.insert({{"gpu_id", gpu.gpu_id()},
                 {"cu_count", gpu.compute_units()},
                 {"num_xcc", 1},
                 {"num_shader_banks", engines},
                 {"cu_per_engine", Quotient(gpu.compute_units(), engines)},
                 {"max_waves_per_cu", values["max_waves_per_simd"] * values["simd_per_cu"]},
                 {"workgroup_max_size", 1024},
                 {"workgroup_max_dim_x", 1024},
                 {"workgroup_max_dim_y", 1024},
                 {"workgroup_max_dim_z", 1024},
                 {"grid_max_size", UINT32_MAX},
                 {"grid_max_dim_x", INT32_MAX},
                 {"grid_max_dim_y", UINT16_MAX},
                 {"grid_max_dim_z", UINT16_MAX}});
  return agent;
}

std::vector<Agent> AgentsOf(const v1::Node& node) {
  std::vector<Agent> agents;
  for (const v1::Cpu& cpu : node.cpus()) {
    agents.push_back({.node_id = cpu.node_id(),
                      .type = "CPU",
                      .index_in_type = static_cast<uint32_t>(agents.size()),
                      .vendor = "CPU",
                      .properties = {cpu.properties().begin(), cpu.properties().end()}});
  }
  if (agents.empty()) agents.push_back({.type = "CPU", .vendor = "CPU"});
  for (const v1::Gpu& gpu : node.gpus()) agents.push_back(AgentOf(gpu));
  return agents;
}

uint32_t NodeIdOf(analysis::CaptureView& view, const analysis::Process& process, uint32_t gpu_id) {
  if (gpu_id != 0) return view.GpuOf(process, gpu_id).node_id();
  return process.node->cpus().empty() ? 0 : process.node->cpus(0).node_id();
}

std::string AgentIdOf(analysis::CaptureView& view, const analysis::Process& process,
                      uint32_t gpu_id) {
  return "Agent " + std::to_string(NodeIdOf(view, process, gpu_id));
}

}  // namespace rocprofd::exporters
