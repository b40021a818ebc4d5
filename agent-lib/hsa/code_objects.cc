#include "agent-lib/hsa/code_objects.h"

#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/hsa/register_counts.h"
#include "agent-lib/hsa/runtime.h"
#include "agent-lib/log.h"
#include "agent-lib/transport/code_sender.h"

namespace rocprofd::agent {
namespace {

// They outlive hsa_shut_down, so that no id is used twice in a process.
constinit std::atomic<uint32_t> g_last_code_object_id = 0;
constinit std::atomic<uint32_t> g_last_kernel_id = 0;

template <typename Value>
Value SymbolInfo(hsa_executable_symbol_t symbol, hsa_executable_symbol_info_t attribute) {
  Value value{};
  NEXT(hsa_executable_symbol_get_info)(symbol, attribute, &value);
  return value;
}

std::string NameOf(hsa_executable_symbol_t symbol) {
  std::string name(SymbolInfo<uint32_t>(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME_LENGTH), '\0');
  NEXT(hsa_executable_symbol_get_info)(symbol, HSA_EXECUTABLE_SYMBOL_INFO_NAME, name.data());
  if (name.ends_with(".kd")) name.resize(name.size() - 3);
  return name;
}

template <typename Item>
hsa_status_t Collect(hsa_executable_t, Item item, void* items) {
  Guarded([&] { static_cast<std::vector<Item>*>(items)->push_back(item); });
  return HSA_STATUS_SUCCESS;
}

}  // namespace

void CodeObjects::InstallHooks() {
  HOOK(hsa_executable_freeze, [](hsa_executable_t executable, const char* options) {
    const hsa_status_t status = NEXT(hsa_executable_freeze)(executable, options);
    if (status == HSA_STATUS_SUCCESS)
      Guarded([&] { g_runtime->code_objects.OnFrozen(executable); });
    return status;
  });
  // First, since another thread may load new code at the same address at once.
  HOOK(hsa_executable_destroy, [](hsa_executable_t executable) {
    Guarded([&] { g_runtime->code_objects.OnDestroy(executable); });
    return NEXT(hsa_executable_destroy)(executable);
  });
}

CodeObjects::CodeObjects(const Devices& devices, Catalog& catalog)
    : devices_(devices), catalog_(catalog) {
  NEXT(hsa_system_get_major_extension_table)(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader_, &loader_);
}

void CodeObjects::OnFrozen(hsa_executable_t executable) {
  if (loader_.hsa_ven_amd_loader_executable_iterate_loaded_code_objects == nullptr) return;
  std::vector<hsa_loaded_code_object_t> code_objects;
  loader_.hsa_ven_amd_loader_executable_iterate_loaded_code_objects(executable, Collect,
                                                                    &code_objects);
  std::vector<hsa_executable_symbol_t> symbols;
  NEXT(hsa_executable_iterate_symbols)(executable, Collect, &symbols);
  std::erase_if(symbols, [](hsa_executable_symbol_t symbol) {
    return SymbolInfo<hsa_symbol_kind_t>(symbol, HSA_EXECUTABLE_SYMBOL_INFO_TYPE) !=
           HSA_SYMBOL_KIND_KERNEL;
  });
  for (const hsa_loaded_code_object_t code_object : code_objects)
    Add(executable, code_object, symbols);
}

void CodeObjects::Add(hsa_executable_t executable, hsa_loaded_code_object_t code_object,
                      const std::vector<hsa_executable_symbol_t>& symbols) {
  auto query = [&](hsa_ven_amd_loader_loaded_code_object_info_t attribute, void* value) {
    loader_.hsa_ven_amd_loader_loaded_code_object_get_info(code_object, attribute, value);
  };
  Loaded loaded{
      {CatalogHeader<rocprofd_code_object_t>(ROCPROFD_KIND_CODE_OBJECT, ROCPROFD_CREATED)}};
  rocprofd_code_object_t& object = loaded.record;
  hsa_agent_t agent{};
  uint32_t uri_size = 0;
  query(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_AGENT, &agent);
  query(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_BASE, &object.load_base);
  query(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_SIZE, &object.load_size);
  query(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_LOAD_DELTA, &object.load_delta);
  query(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI_LENGTH, &uri_size);
  std::string uri(uri_size, '\0');
  query(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI, uri.data());
  const Device& device = devices_.Of(agent);
  object.code_object_id = ++g_last_code_object_id;
  object.gpu_id = device.gpu_id;

  // The loaded code is in VRAM, which the host may not be able to read. The loader keeps a copy.
  const void* host_copy = nullptr;
  loader_.hsa_ven_amd_loader_query_host_address(reinterpret_cast<void*>(object.load_base),
                                                &host_copy);

  std::string records;
  Catalog::Serialize(object.record, uri, records);
  std::vector<Kernel> kernels;
  for (const hsa_executable_symbol_t symbol : symbols) {
    const auto address = SymbolInfo<uint64_t>(symbol, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT);
    const uint64_t offset = address - object.load_base;
    if (offset >= object.load_size) continue;
    RegisterCounts registers;
    if (host_copy != nullptr && offset + sizeof(KernelDescriptor) <= object.load_size) {
      KernelDescriptor descriptor;
      std::memcpy(&descriptor, static_cast<const char*>(host_copy) + offset, sizeof descriptor);
      registers = CountRegisters(descriptor, device.architecture);
    }
    auto bytes = [&](hsa_executable_symbol_info_t segment) {
      return SymbolInfo<uint32_t>(symbol, segment);
    };
    rocprofd_kernel_symbol_t kernel{
        .record = object.record,
        .kernel_id = ++g_last_kernel_id,
        .code_object_id = object.code_object_id,
        .kernel_object = address,
        .kernarg_bytes = bytes(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE),
        .lds_bytes = bytes(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE),
        .scratch_bytes = bytes(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE),
        .sgprs = registers.sgprs,
        .vgprs = registers.vgprs,
        .accum_vgprs = registers.accum_vgprs};
    kernel.record.size = sizeof kernel;
    kernel.record.kind = ROCPROFD_KIND_KERNEL_SYMBOL;
    const std::string name = NameOf(symbol);
    Catalog::Serialize(kernel.record, name, records);
    loaded.kernel_objects.push_back(address);
    kernels.push_back({kernel.kernel_id, CopyKernelNamed(name)});
  }
  loaded.catalog_handle = catalog_.Add(std::move(records));

  const void* file = nullptr;
  uint64_t file_size = 0;
  query(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE, &file);
  query(HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_SIZE, &file_size);
  TheCodeSender().Add(object.code_object_id, CodeImage::Keep(uri, file, file_size));

  const std::lock_guard lock(mutex_);
  for (size_t i = 0; i < kernels.size(); ++i) kernels_[loaded.kernel_objects[i]] = kernels[i];
  by_executable_.emplace(executable.handle, std::move(loaded));
  ++generation_;
}

void CodeObjects::OnDestroy(hsa_executable_t executable) {
  const std::lock_guard lock(mutex_);
  while (const auto node = by_executable_.extract(executable.handle)) Forget(node.mapped());
}

void CodeObjects::OnShutDown() {
  const std::lock_guard lock(mutex_);
  for (const auto& [executable, loaded] : by_executable_) Forget(loaded);
  by_executable_.clear();
}

void CodeObjects::Forget(const Loaded& loaded) {
  for (const uint64_t kernel_object : loaded.kernel_objects) kernels_.erase(kernel_object);
  ++generation_;
  TheCodeSender().Remove(loaded.record.code_object_id);
  catalog_.Remove(loaded.catalog_handle, loaded.record);
}

std::vector<rocprofd_code_object_t> CodeObjects::LoadedOn(uint32_t gpu_id) {
  const std::lock_guard lock(mutex_);
  std::vector<rocprofd_code_object_t> records;
  for (const auto& [executable, loaded] : by_executable_) {
    if (loaded.record.gpu_id == gpu_id) records.push_back(loaded.record);
  }
  return records;
}

Kernel CodeObjects::KernelAt(uint64_t kernel_object) {
  const std::lock_guard lock(mutex_);
  const auto found = kernels_.find(kernel_object);
  return found == kernels_.end() ? Kernel() : found->second;
}

}  // namespace rocprofd::agent
