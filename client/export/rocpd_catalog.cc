#include "client/export/rocpd_catalog.h"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace rocprofd::exporters {
namespace {

constexpr size_t kMaxRecentStrings = 4096;

// Where `rocpd convert` looks for the columns of agent_info.csv.
std::string ExtraDataOf(const Agent& agent) {
  std::map<std::string, uint64_t> values = agent.properties;
  nlohmann::json json = values;
  json["node_id"] = json["logical_node_id"] = agent.node_id;
  json["vendor_name"] = agent.vendor;
  json["product_name"] = agent.product;
  json["fw_version"] = {{"uCode", values["fw_version"]}};
  json["sdma_fw_version"] = {{"uCodeSDMA", values["sdma_fw_version"]}};
  for (const std::string group : {"workgroup_max_dim", "grid_max_dim"}) {
    for (const char* axis : {"x", "y", "z"}) json[group][axis] = values[group + "_" + axis];
  }
  return json.dump();
}

}  // namespace

std::pair<uint64_t, bool> RocpdCatalog::IdSpace::Of(const Process& process, uint32_t own_id) {
  const auto [entry, is_new] = ids_.try_emplace({process.index, own_id});
  if (is_new) {
    entry->second = taken_.contains(own_id) ? highest_ + 1 : own_id;
    taken_.insert(entry->second);
    highest_ = std::max(highest_, entry->second);
  }
  return {entry->second, is_new};
}

RocpdCatalog::RocpdCatalog(CaptureView& view, Database& database, RocpdSchema& schema)
    : view_(view),
      database_(database),
      add_string_(schema.Inserter("string", "string",
                                  "ON CONFLICT (string) DO UPDATE SET id = id RETURNING id")),
      add_process_(schema.Inserter("info_process", "id nid pid start end command")),
      add_thread_(schema.Inserter("info_thread", "id nid pid tid")),
      add_agent_(schema.Inserter("info_agent",
                                 "id nid pid type absolute_index logical_index type_index name "
                                 "vendor_name product_name user_name extdata")),
      add_queue_(schema.Inserter("info_queue", "id nid pid name")),
      add_stream_(schema.Inserter("info_stream", "id nid pid name")),
      add_code_object_(
          schema.Inserter("info_code_object",
                          "id nid pid agent_id uri load_base load_size load_delta storage_type")),
      add_kernel_(schema.Inserter(
          "info_kernel_symbol",
          "id nid pid code_object_id kernel_name display_name kernel_object kernarg_segment_size "
          "group_segment_size private_segment_size sgpr_count arch_vgpr_count accum_vgpr_count")) {
  AddNodes(schema);
}

// Only the processes of a merged capture name their hosts.
void RocpdCatalog::AddNodes(RocpdSchema& schema) {
  const v1::Node& node = view_.reader().node();
  const auto add_node = schema.Inserter("info_node", "id hash machine_id system_name hostname");
  auto add = [&](const std::string& key, const std::string& name, const std::string& machine) {
    const auto [entry, is_new] = node_ids_.try_emplace(key, node_ids_.size() + 1);
    const uint64_t hash = std::hash<std::string>()(name + node.boot_id()) >> 1;
    if (is_new)
      database_.Run(add_node, {entry->second, hash, Printable(machine), "Linux", Printable(name)});
  };
  for (const Process& process : view_.processes()) {
    const std::string& host = process.info().hostname();
    host.empty() ? add("", node.hostname(), node.boot_id()) : add(host, host, host);
  }
  if (node_ids_.empty()) add("", node.hostname(), node.boot_id());
}

absl::Status RocpdCatalog::ReadCodeObjects() {
  auto remember = [&](const capture::Batch& batch) {
    for (const rocprofd_record_t& record : batch.records) {
      if (record.operation != ROCPROFD_CREATED) continue;
      const auto& code = abi::As<rocprofd_code_object_t>(record);
      loaded_code_[{&batch.catalog, code.code_object_id}] = {code, Printable(abi::DataOf(record))};
    }
    return absl::OkStatus();
  };
  return view_.reader().Read(abi::KindBit(ROCPROFD_KIND_CODE_OBJECT), remember);
}

uint64_t RocpdCatalog::BeginProcess(const Process& process) {
  const v1::Process& info = process.info();
  process_ = &process;
  node_id_ = node_ids_[info.hostname()];
  process_id_ = processes_.Of(process, info.pid()).first;
  stream_numbers_ = {};
  const std::string command =
      info.command().empty() ? info.name() : fmt::to_string(fmt::join(info.command(), " "));
  const uint64_t end_ns = process.span.last_ns;
  database_.Run(add_process_,
                {process_id_, node_id_, info.pid(), std::min(process.span.first_ns, end_ns), end_ns,
                 Printable(command)});
  for (const exporters::Agent& agent : AgentsOf(*process.node)) {
    const auto gpu = std::ranges::find(process.node->gpus(), agent.node_id, &v1::Gpu::node_id);
    if (gpu == process.node->gpus().end() || gpu->hostname() == info.hostname()) AddAgent(agent);
  }
  return process_id_;
}

uint64_t RocpdCatalog::String(std::string_view text_untrusted) {
  const absl::string_view key = ToAbsl(text_untrusted);
  if (const auto known = recent_strings_.find(key); known != recent_strings_.end())
    return known->second;
  if (recent_strings_.size() == kMaxRecentStrings) recent_strings_.clear();
  return recent_strings_[key] = database_.Run(add_string_, {Printable(text_untrusted)});
}

uint64_t RocpdCatalog::Thread(uint32_t thread_id) {
  const auto [id, is_new] = threads_.Of(*process_, thread_id);
  if (is_new) database_.Run(add_thread_, {id, node_id_, process_id_, thread_id});
  return id;
}

void RocpdCatalog::AddAgent(const exporters::Agent& agent) {
  if (!agents_.insert(agent.node_id).second) return;
  const std::string product = Printable(agent.product);
  database_.Run(add_agent_, {agent.node_id, node_id_, process_id_, agent.type, agent.node_id,
                             agent.node_id, agent.index_in_type, Printable(agent.name),
                             agent.vendor, product, product, ExtraDataOf(agent)});
}

uint64_t RocpdCatalog::Agent(uint32_t gpu_id) {
  if (gpu_id == 0) return HostNodeId(*process_->node);
  const v1::Gpu& gpu = view_.GpuOf(*process_, gpu_id);
  if (!agents_.contains(gpu.node_id())) AddAgent(AgentOf(gpu));
  return gpu.node_id();
}

uint64_t RocpdCatalog::Queue(uint32_t queue_id) {
  const auto [id, is_new] = queues_.Of(*process_, queue_id);
  if (is_new)
    database_.Run(add_queue_, {id, node_id_, process_id_, fmt::format("Queue {}", queue_id)});
  return id;
}

uint64_t RocpdCatalog::Stream(const rocprofd_work_t& work) {
  const uint32_t number = stream_numbers_.Of(work);
  const auto [id, is_new] = streams_.Of(*process_, number);
  if (is_new) {
    database_.Run(add_stream_, {id, node_id_, process_id_,
                                number == 0 ? "Default Stream" : fmt::format("Stream {}", number)});
  }
  return id;
}

uint64_t RocpdCatalog::CodeObject(uint32_t code_object_id, uint32_t gpu_id) {
  const auto [id, is_new] = code_objects_.Of(*process_, code_object_id);
  if (!is_new) return id;
  const auto& [code, uri] = loaded_code_[{process_->catalog, code_object_id}];
  database_.Run(add_code_object_,
                {id, node_id_, process_id_, Agent(gpu_id), uri, code.load_base, code.load_size,
                 code.load_delta, uri.starts_with("file:") ? "FILE" : "MEMORY"});
  return id;
}

RocpdCatalog::KernelIds RocpdCatalog::Kernel(const rocprofd_dispatch_t& dispatch) {
  const auto [id, is_new] = kernels_.Of(*process_, dispatch.kernel_id);
  if (is_new) {
    const capture::Kernel& kernel = process_->catalog->KernelOf(dispatch.kernel_id);
    const rocprofd_kernel_symbol_t& symbol = kernel.symbol();
    database_.Run(add_kernel_,
                  {id, node_id_, process_id_, CodeObject(symbol.code_object_id, dispatch.gpu_id),
                   Printable(kernel.mangled_name()), Printable(kernel.name()), symbol.kernel_object,
                   symbol.kernarg_bytes, symbol.lds_bytes, symbol.scratch_bytes, symbol.sgprs,
                   symbol.vgprs, symbol.accum_vgprs});
    kernel_names_[id] = String(kernel.name());
  }
  return {id, kernel_names_[id]};
}

}  // namespace rocprofd::exporters
