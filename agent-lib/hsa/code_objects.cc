#include "agent-lib/hsa/code_objects.h"

#include <algorithm>
#include <utility>

#include "agent-lib/core/guarded.h"
#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/hsa/register_counts.h"

namespace rocprofd::agent {
namespace {

// The instance whose hooks are installed.
constinit CodeObjects* g_code_objects = nullptr;

// The counters outlive hsa_shut_down, so that no id is used twice in a process.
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

// The file is sure to be in memory only until such a function returns.
template <uint16_t kId, typename... Rest>
hsa_status_t Load(hsa_executable_t executable, Rest... rest) {
  const hsa_status_t status =
      reinterpret_cast<decltype(&Load<kId, Rest...>)>(g_next[kId])(executable, rest...);
  if (status == HSA_STATUS_SUCCESS) Guarded([&] { g_code_objects->OnLoaded(executable); });
  return status;
}

}  // namespace

void CodeObjects::InstallHooks() {
  g_code_objects = this;
  HOOK(hsa_executable_load_agent_code_object, Load<abi::id::hsa_executable_load_agent_code_object>);
  HOOK(hsa_executable_load_code_object, Load<abi::id::hsa_executable_load_code_object>);
  HOOK(hsa_executable_freeze, [](hsa_executable_t executable, const char* options) {
    const hsa_status_t status = NEXT(hsa_executable_freeze)(executable, options);
    if (status == HSA_STATUS_SUCCESS) Guarded([&] { g_code_objects->OnFrozen(executable); });
    return status;
  });
  // The code is forgotten first, since another thread may load new code at the same address at
  // once.
  HOOK(hsa_executable_destroy, [](hsa_executable_t executable) {
    Guarded([&] { g_code_objects->OnDestroy(executable); });
    return NEXT(hsa_executable_destroy)(executable);
  });
}

CodeObjects::CodeObjects(const Devices& devices, Catalog& catalog, CodeSender& code_sender)
    : devices_(devices), catalog_(catalog), code_sender_(code_sender) {
  NEXT(hsa_system_get_major_extension_table)(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader_, &loader_);
}

std::vector<hsa_loaded_code_object_t> CodeObjects::CodeObjectsOf(
    hsa_executable_t executable) const {
  std::vector<hsa_loaded_code_object_t> all;
  if (const auto iterate = loader_.hsa_ven_amd_loader_executable_iterate_loaded_code_objects) {
    iterate(executable, Collect, &all);
  }
  return all;
}

template <typename Value>
Value CodeObjects::Info(hsa_loaded_code_object_t code_object,
                        hsa_ven_amd_loader_loaded_code_object_info_t attribute) const {
  Value value{};
  loader_.hsa_ven_amd_loader_loaded_code_object_get_info(code_object, attribute, &value);
  return value;
}

#define INFO(type, name) Info<type>(code_object, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_##name)

std::string CodeObjects::UriOf(hsa_loaded_code_object_t code_object) const {
  std::string uri(INFO(uint32_t, URI_LENGTH), '\0');
  loader_.hsa_ven_amd_loader_loaded_code_object_get_info(
      code_object, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_URI, uri.data());
  return uri;
}

// The loaded code is in VRAM, which the host may not be able to read. The loader keeps a copy.
std::string_view CodeObjects::HostCopyOf(const Loaded& loaded) const {
  const void* copy = nullptr;
  loader_.hsa_ven_amd_loader_query_host_address(reinterpret_cast<void*>(loaded.record.load_base),
                                                &copy);
  return {static_cast<const char*>(copy), copy != nullptr ? loaded.record.load_size : 0};
}

void CodeObjects::OnLoaded(hsa_executable_t executable) {
  const std::vector<hsa_loaded_code_object_t> all = CodeObjectsOf(executable);
  if (all.empty()) return;
  const hsa_loaded_code_object_t code_object = all.back();
  const auto* image = INFO(const char*, CODE_OBJECT_STORAGE_MEMORY_BASE);
  const uint64_t size = image != nullptr ? INFO(uint64_t, CODE_OBJECT_STORAGE_MEMORY_SIZE) : 0;
  Loaded loaded{executable, CodeOrigin::Note(UriOf(code_object), {image, size})};
  const std::lock_guard lock(mutex_);
  loaded_.try_emplace({executable.handle, code_object.handle}, std::move(loaded));
}

void CodeObjects::OnFrozen(hsa_executable_t executable) {
  for (const hsa_loaded_code_object_t code_object : CodeObjectsOf(executable)) {
    const Device& device = devices_.Of(INFO(hsa_agent_t, AGENT));
    rocprofd_code_object_t record{
        CatalogHeader<rocprofd_code_object_t>(ROCPROFD_KIND_CODE_OBJECT, ROCPROFD_CREATED)};
    record.code_object_id = ++g_last_code_object_id;
    record.gpu_id = device.gpu_id;
    record.load_base = INFO(uint64_t, LOAD_BASE);
    record.load_size = INFO(uint64_t, LOAD_SIZE);
    record.load_delta = INFO(int64_t, LOAD_DELTA);
    std::string bytes;
    Catalog::Serialize(record.record, UriOf(code_object), bytes);

    const std::lock_guard lock(mutex_);
    Loaded& loaded = loaded_[{executable.handle, code_object.handle}];
    loaded.executable = executable;
    loaded.record = record;
    loaded.device = &device;
    loaded.catalog_handle = catalog_.Add(std::move(bytes));
    frozen_by_end_[record.load_base + record.load_size] = &loaded;
    ++generation_;
  }
}

void CodeObjects::OnDestroy(hsa_executable_t executable) {
  const std::lock_guard lock(mutex_);
  auto entry = loaded_.lower_bound({executable.handle, 0});
  for (; entry != loaded_.end() && entry->first.first == executable.handle;
       entry = loaded_.erase(entry)) {
    Forget(entry->second);
  }
}

void CodeObjects::OnShutDown() {
  const std::lock_guard lock(mutex_);
  for (const auto& [handles, loaded] : loaded_) Forget(loaded);
  loaded_.clear();
}

void CodeObjects::Forget(const Loaded& loaded) {
  if (loaded.catalog_handle == 0) return;
  frozen_by_end_.erase(loaded.record.load_base + loaded.record.load_size);
  ++generation_;
  code_sender_.BeforeUnload(loaded.record.code_object_id);
  Guarded([&] { catalog_.Remove(loaded.catalog_handle, loaded.record); });
}

std::vector<rocprofd_code_object_t> CodeObjects::LoadedOn(uint32_t gpu_id) {
  const std::lock_guard lock(mutex_);
  std::vector<rocprofd_code_object_t> records;
  for (const auto& [end, loaded] : frozen_by_end_) {
    if (loaded->record.gpu_id == gpu_id) records.push_back(loaded->record);
  }
  return records;
}

void CodeObjects::SetCodeRequest(uint64_t request, std::span<const uint32_t> wanted) {
  const std::lock_guard lock(mutex_);
  const bool has_risen = request > std::exchange(code_request_, request);
  if (has_risen) ++generation_;
  for (const auto& [end, loaded] : frozen_by_end_) {
    if (has_risen) loaded->code_was_sent = false;
    if (std::ranges::count(wanted, loaded->record.code_object_id) != 0) SendCode(*loaded);
  }
}

Kernel CodeObjects::KernelAt(uint64_t kernel_object) {
  const std::lock_guard lock(mutex_);
  Loaded* loaded = FindFrozen(kernel_object);
  Kernel kernel;
  if (loaded == nullptr) return kernel;
  Guarded([&] {
    kernel = LookUp(*loaded, kernel_object);
    SendCode(*loaded);
  });
  return kernel;
}

std::string CodeObjects::NameAt(uint64_t kernel_object) {
  const std::lock_guard lock(mutex_);
  Loaded* loaded = FindFrozen(kernel_object);
  const Symbol* symbol = loaded != nullptr ? FindSymbol(*loaded, kernel_object) : nullptr;
  return symbol != nullptr ? NameOf(symbol->handle) : "";
}

CodeObjects::Loaded* CodeObjects::FindFrozen(uint64_t address) const {
  const auto found = frozen_by_end_.upper_bound(address);
  const bool is_inside =
      found != frozen_by_end_.end() && address >= found->second->record.load_base;
  return is_inside ? found->second : nullptr;
}

CodeObjects::Symbol* CodeObjects::FindSymbol(Loaded& loaded, uint64_t kernel_object) {
  if (loaded.symbols.empty()) ListSymbols(loaded);
  const auto symbol =
      std::ranges::lower_bound(loaded.symbols, kernel_object, {}, &Symbol::kernel_object);
  const bool is_found = symbol != loaded.symbols.end() && symbol->kernel_object == kernel_object;
  return is_found ? &*symbol : nullptr;
}

Kernel CodeObjects::LookUp(Loaded& loaded, uint64_t kernel_object) {
  Symbol* symbol = FindSymbol(loaded, kernel_object);
  if (symbol == nullptr) return {};
  if (symbol->kernel.id == 0) Describe(loaded, *symbol);
  return symbol->kernel;
}

void CodeObjects::ListSymbols(Loaded& loaded) {
  std::vector<hsa_executable_symbol_t> handles;
  NEXT(hsa_executable_iterate_symbols)(loaded.executable, Collect, &handles);
  std::vector<Symbol> symbols;
  for (const hsa_executable_symbol_t handle : handles) {
    const auto kind = SymbolInfo<hsa_symbol_kind_t>(handle, HSA_EXECUTABLE_SYMBOL_INFO_TYPE);
    if (kind != HSA_SYMBOL_KIND_KERNEL) continue;
    const auto address = SymbolInfo<uint64_t>(handle, HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT);
    if (address - loaded.record.load_base < loaded.record.load_size)
      symbols.push_back({address, handle});
  }
  std::ranges::sort(symbols, {}, &Symbol::kernel_object);
  loaded.symbols = std::move(symbols);
}

void CodeObjects::Describe(const Loaded& loaded, Symbol& symbol) {
  const std::string_view host_copy = HostCopyOf(loaded);
  const uint64_t offset = symbol.kernel_object - loaded.record.load_base;
  RegisterCounts registers;
  if (KernelDescriptor descriptor; offset + sizeof descriptor <= host_copy.size()) {
    std::memcpy(&descriptor, &host_copy[offset], sizeof descriptor);
    registers = CountRegisters(descriptor, loaded.device->architecture);
  }
  auto bytes = [&](hsa_executable_symbol_info_t segment) {
    return SymbolInfo<uint32_t>(symbol.handle, segment);
  };
  rocprofd_kernel_symbol_t kernel{
      .record = loaded.record.record,
      .kernel_id = ++g_last_kernel_id,
      .code_object_id = loaded.record.code_object_id,
      .kernel_object = symbol.kernel_object,
      .kernarg_bytes = bytes(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_KERNARG_SEGMENT_SIZE),
      .lds_bytes = bytes(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_GROUP_SEGMENT_SIZE),
      .scratch_bytes = bytes(HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_PRIVATE_SEGMENT_SIZE),
      .sgprs = registers.sgprs,
      .vgprs = registers.vgprs,
      .accum_vgprs = registers.accum_vgprs};
  kernel.record.size = sizeof kernel;
  kernel.record.kind = ROCPROFD_KIND_KERNEL_SYMBOL;
  const std::string name = NameOf(symbol.handle);
  std::string record;
  Catalog::Serialize(kernel.record, name, record);
  catalog_.AddTo(loaded.catalog_handle, std::move(record));
  symbol.kernel = {kernel.kernel_id, CopyKernelNamed(name)};
}

void CodeObjects::SendCode(Loaded& loaded) {
  if (code_request_ == 0 || std::exchange(loaded.code_was_sent, true) || !loaded.origin) return;
  const uint64_t first_address = loaded.record.load_base - loaded.record.load_delta;
  code_sender_.Add(loaded.record.code_object_id,
                   CodeFile::Open(*loaded.origin, HostCopyOf(loaded), first_address));
}

}  // namespace rocprofd::agent
