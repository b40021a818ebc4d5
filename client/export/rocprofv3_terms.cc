#include "client/export/rocprofv3_terms.h"

#include "rocprofd/abi/functions.h"

namespace rocprofd::exporters {
namespace {

uint64_t Quotient(uint64_t dividend, uint64_t divisor) {
  return divisor == 0 ? 0 : dividend / divisor;
}

}  // namespace

std::string_view KindTerm(unsigned kind) {
  constexpr std::string_view kTerms[] = {"",          "KERNEL_DISPATCH", "HSA_API",
                                         "HIP_API",   "MEMORY_COPY",     "MEMORY_ALLOCATION",
                                         "MARKER_API"};
  return kind < std::size(kTerms) ? kTerms[kind] : "";
}

std::string_view DomainOf(const rocprofd_record_t& record) {
  if (record.kind == ROCPROFD_KIND_HIP_CALL) return "HIP_RUNTIME_API_EXT";
  if (record.kind == ROCPROFD_KIND_MARKER) return "MARKER_CORE_API";
  if (record.kind != ROCPROFD_KIND_HSA_CALL) return KindTerm(record.kind);
  const abi::Table table = abi::Function{.id = record.operation}.table();
  if (table == abi::Table::kHsaCore) return "HSA_CORE_API";
  return table == abi::Table::kHsaAmd ? "HSA_AMD_EXT_API" : "HSA_IMAGE_EXT_API";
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

uint32_t HostNodeId(const v1::Node& node) {
  return node.cpus().empty() ? 0 : node.cpus(0).node_id();
}

}  // namespace rocprofd::exporters
