#include "client/export/rocpd_catalog.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/text.h"

namespace rocprofd::exporters {
namespace {

constexpr size_t kMaxRecentStrings = 4096;

using Json = nlohmann::json;

// Splits a word into the fields that `layout` names from its lowest bit up, as in "Major:6".
Json BitFields(uint64_t word, std::string_view layout) {
  Json fields;
  for (const absl::string_view field : absl::StrSplit(ToAbsl(layout), ' ')) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(field, ':');
    const int width = parts.second.empty() ? 1 : std::stoi(parts.second);
    fields[parts.first] = word & ((uint64_t{1} << width) - 1);
    word >>= width;
  }
  return fields;
}

// `rocpd convert` reads an agent from here, and gives up if a single key is missing.
std::string ExtraDataOf(const Agent& agent) {
  constexpr int kCpu = 1, kGpu = 2;
  std::map<std::string, uint64_t> values = agent.properties;
  for (const absl::string_view heading : absl::StrSplit(kAgentPropertyHeadings, ',')) {
    values.insert({absl::AsciiStrToLower(heading), 0});
  }
  Json json = values;
  const bool is_gpu = agent.type == "GPU";
  json["size"] = 0;
  json["id"]["handle"] = agent.node_id;
  json["type"] = is_gpu ? kGpu : kCpu;
  json["node_id"] = json["logical_node_id"] = agent.node_id;
  json["logical_node_type_id"] = agent.index_in_type;
  json["gpu_index"] = is_gpu ? int64_t{agent.index_in_type} : -1;
  json["name"] = Printable(agent.name);
  json["vendor_name"] = agent.vendor;
  json["product_name"] = Printable(agent.product);
  json["model_name"] = "";
  json["fw_version"] = BitFields(values["fw_version"], "uCode:10 Major:6 Minor:8 Stepping:8");
  json["sdma_fw_version"] = BitFields(values["sdma_fw_version"], "uCodeSDMA:10 uCodeRes:10");
  json["capability"] = BitFields(
      values["capability"],
      "HotPluggable HSAMMUPresent SharedWithGraphics QueueSizePowerOfTwo QueueSize32bit "
      "QueueIdleEvent VALimit WatchPointsSupported WatchPointsTotalBits:4 DoorbellType:2 "
      "AQLQueueDoubleMap DebugTrapSupported WaveLaunchTrapOverrideSupported "
      "WaveLaunchModeSupported PreciseMemoryOperationsSupported DEPRECATED_SRAM_EDCSupport "
      "Mem_EDCSupport RASEventNotify ASICRevision:4 SRAM_EDCSupport SVMAPISupported "
      "CoherentHostAccess DebugSupportedFirmware PreciseALUOperationsSupported "
      "PerQueueResetSupported");
  for (const std::string group : {"workgroup_max_dim", "grid_max_dim"}) {
    for (const char* axis : {"x", "y", "z"}) json[group][axis] = values[group + "_" + axis];
  }
  for (const std::string list : {"mem_banks", "caches", "io_links"}) {
    json[list] = Json::array();
    json[list + "_count"] = 0;
  }
  return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string ExtraDataOf(const v1::Process& process) {
  Json json = Json::object();
  if (process.has_rank()) json["rank"] = process.rank();
  if (process.world_size() != 0) json["world_size"] = process.world_size();
  if (!process.job().empty()) json["job"] = Printable(process.job());
  if (!process.pod().name().empty()) json["pod"] = Printable(process.pod().name());
  return json.dump();
}

std::string ExtraDataOf(const capture::Kernel& kernel, uint64_t id) {
  const std::string name = Printable(kernel.name());
  return Json{{"kernel_id", id},
              {"formatted_kernel_name", name},
              {"demangled_kernel_name", name},
              {"truncated_kernel_name", TruncatedName(name)}}
      .dump();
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
      schema_(schema),
      add_string_(schema.Inserter("string", "string",
                                  "ON CONFLICT (string, guid) DO UPDATE SET id = id RETURNING id")),
      add_node_(schema.Inserter("info_node", "id hash machine_id system_name hostname")),
      add_process_(
          schema.Inserter("info_process", "id nid pid init start end fini command extdata")),
      add_thread_(schema.Inserter("info_thread", "id nid pid tid name")),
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
          "group_segment_size private_segment_size sgpr_count arch_vgpr_count accum_vgpr_count "
          "extdata")) {}

absl::Status RocpdCatalog::ReadCodeObjects() {
  auto remember = [&](const capture::ProcessCatalog& catalog, const rocprofd_code_object_t& code) {
    if (code.record.operation == ROCPROFD_CREATED)
      loaded_code_[{&catalog, code.code_object_id}] = {code, Printable(abi::DataOf(code.record))};
    return absl::OkStatus();
  };
  return view_.ForEachCodeObject(remember);
}

uint64_t RocpdCatalog::BeginProcess(const Process& process) {
  const v1::Process& info = process.info();
  process_ = &process;
  schema_.BeginProcess(process.index);
  recent_strings_.clear();
  agent_rows_.clear();
  stream_table_ = {};

  const std::string host = HostnameOf(process);
  const std::string& machine = info.hostname().empty() ? process.node->boot_id() : host;
  const uint64_t hash = std::hash<std::string>()(host + process.node->boot_id()) >> 1;
  database_.Run(add_node_, {++node_id_, hash, Printable(machine), "Linux", Printable(host)});

  process_id_ = processes_.Of(process, info.pid()).first;
  const uint64_t end_ns = process.span.last_ns, start_ns = std::min(process.span.first_ns, end_ns);
  database_.Run(add_process_, {process_id_, node_id_, info.pid(), start_ns, start_ns, end_ns,
                               end_ns, Printable(CommandOf(process)), ExtraDataOf(info)});
  for (const exporters::Agent& agent : AgentsOf(*process.node)) {
    if (agent.type == "CPU") AddAgent(agent, "");
  }
  for (const v1::Gpu& gpu : process.node->gpus()) {
    if (gpu.hostname() == info.hostname()) Agent(gpu.gpu_id());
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
  if (!is_new) return id;
  const std::string name =
      Printable(process_->catalog->GivenName(ROCPROFD_NAME_OF_THREAD, thread_id));
  database_.Run(add_thread_, {id, node_id_, process_id_, thread_id,
                              name.empty() ? Database::Value() : Database::Value(name)});
  return id;
}

uint64_t RocpdCatalog::AddAgent(const exporters::Agent& agent, std::string_view given_name) {
  const auto [id, is_new] = agents_.Of(*process_, agent.node_id);
  if (is_new) {
    const std::string product = Printable(agent.product);
    database_.Run(add_agent_,
                  {id, node_id_, process_id_, agent.type, agent.node_id, agent.node_id,
                   agent.index_in_type, Printable(agent.name), agent.vendor, product,
                   given_name.empty() ? product : Printable(given_name), ExtraDataOf(agent)});
  }
  return agent_rows_[agent.node_id] = id;
}

uint64_t RocpdCatalog::Agent(uint32_t gpu_id) {
  const auto known = agent_rows_.find(NodeIdOf(view_, *process_, gpu_id));
  if (known != agent_rows_.end()) return known->second;
  return AddAgent(AgentOf(view_.GpuOf(*process_, gpu_id)),
                  process_->catalog->GivenName(ROCPROFD_NAME_OF_GPU, gpu_id));
}

uint64_t RocpdCatalog::Queue(uint32_t queue_id) {
  const auto [id, is_new] = queues_.Of(*process_, queue_id);
  if (is_new)
    database_.Run(add_queue_, {id, node_id_, process_id_, fmt::format("Queue {}", queue_id)});
  return id;
}

uint64_t RocpdCatalog::Stream(const rocprofd_work_t& work) {
  const uint32_t own_id = stream_table_.IdOf(work);
  const auto [id, is_new] = streams_.Of(*process_, own_id);
  if (!is_new) return id;
  std::string name = Printable(process_->catalog->GivenName(ROCPROFD_NAME_OF_STREAM, own_id));
  if (name.empty())
    name = work.hip_stream == 0 ? "Default Stream" : fmt::format("Stream {}", own_id);
  database_.Run(add_stream_, {id, node_id_, process_id_, name});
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
                   symbol.vgprs, symbol.accum_vgprs, ExtraDataOf(kernel, id)});
    kernel_names_[id] = String(kernel.name());
  }
  return {id, kernel_names_[id]};
}

}  // namespace rocprofd::exporters
