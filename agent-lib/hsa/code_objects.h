// Puts each loaded code object in the catalog. A library may load a hundred thousand kernels and
// run ten, so a kernel is looked up, and its code sent, only when it is dispatched during a
// session. The Runtime owns it, and any thread may call it.
#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ven_amd_loader.h>

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "agent-lib/core/catalog.h"
#include "agent-lib/core/code/code_origin.h"
#include "agent-lib/core/code/code_sender.h"
#include "agent-lib/hsa/copy_kernel_names.h"
#include "agent-lib/hsa/devices.h"

namespace rocprofd::agent {

struct Kernel {
  uint32_t id = 0;  // 0 if no symbol has its address.
  CopyKernel copy = CopyKernel::kNone;
};

class CodeObjects {
 public:
  void InstallHooks();

  CodeObjects(const Devices& devices, Catalog& catalog, CodeSender& code_sender);

  void OnLoaded(hsa_executable_t executable);
  void OnFrozen(hsa_executable_t executable);
  void OnDestroy(hsa_executable_t executable);
  void OnShutDown();

  std::vector<rocprofd_code_object_t> LoadedOn(uint32_t gpu_id);

  // The parameters are `code_request` and `wanted_code` of abi::Probes.
  void SetCodeRequest(uint64_t request, std::span<const uint32_t> wanted);

  // The answer holds until generation() changes.
  Kernel KernelAt(uint64_t kernel_object);
  // Returns the kernel's name, or an empty one. Unlike KernelAt(), it adds nothing to the catalog.
  std::string NameAt(uint64_t kernel_object);
  uint32_t generation() const { return generation_.load(std::memory_order_acquire); }

 private:
  struct Symbol {
    uint64_t kernel_object;
    hsa_executable_symbol_t handle;
    Kernel kernel;  // Has no id until it is dispatched.
  };

  struct Loaded {
    hsa_executable_t executable;
    std::unique_ptr<CodeOrigin> origin;
    // The rest is set when the executable is frozen.
    rocprofd_code_object_t record = {};
    uint64_t catalog_handle = 0;
    const Device* device = nullptr;
    std::vector<Symbol> symbols;  // By address, from the first dispatch on.
    bool code_was_sent = false;
  };

  std::vector<hsa_loaded_code_object_t> CodeObjectsOf(hsa_executable_t executable) const;
  template <typename Value>
  Value Info(hsa_loaded_code_object_t code_object,
             hsa_ven_amd_loader_loaded_code_object_info_t attribute) const;
  std::string UriOf(hsa_loaded_code_object_t code_object) const;
  std::string_view HostCopyOf(const Loaded& loaded) const;

  Loaded* FindFrozen(uint64_t address) const;
  static Symbol* FindSymbol(Loaded& loaded, uint64_t kernel_object);
  Kernel LookUp(Loaded& loaded, uint64_t kernel_object);
  static void ListSymbols(Loaded& loaded);
  void Describe(const Loaded& loaded, Symbol& symbol);
  void SendCode(Loaded& loaded);
  void Forget(const Loaded& loaded);

  const Devices& devices_;
  Catalog& catalog_;
  CodeSender& code_sender_;
  hsa_ven_amd_loader_1_01_pfn_t loader_{};
  std::atomic<uint32_t> generation_ = 1;

  std::mutex mutex_;
  // By the handles of the executable and of the code object.
  std::map<std::pair<uint64_t, uint64_t>, Loaded> loaded_;
  std::map<uint64_t, Loaded*> frozen_by_end_;
  uint64_t code_request_ = 0;
};

// Spares one queue's dispatches the lock in CodeObjects.
class KernelCache {
 public:
  Kernel Find(CodeObjects& code_objects, uint64_t kernel_object) {
    Entry& entry = entries_[kernel_object / kDescriptorAlignment % std::size(entries_)];
    const uint32_t generation = code_objects.generation();
    if (entry.kernel_object != kernel_object || entry.generation != generation) [[unlikely]] {
      entry = {kernel_object, generation, code_objects.KernelAt(kernel_object)};
    }
    return entry.kernel;
  }

 private:
  static constexpr size_t kDescriptorAlignment = 64;
  struct Entry {
    uint64_t kernel_object = 0;
    uint32_t generation = 0;
    Kernel kernel;
  };
  Entry entries_[251];  // A prime, since code objects start on page boundaries.
};

}  // namespace rocprofd::agent
