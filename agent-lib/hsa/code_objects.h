#pragma once

#include <hsa/hsa.h>
#include <hsa/hsa_ven_amd_loader.h>

#include <atomic>
#include <mutex>
#include <unordered_map>
#include <vector>

#include "agent-lib/hsa/copies/copy_kernels.h"
#include "agent-lib/hsa/devices.h"
#include "agent-lib/transport/catalog.h"

namespace rocprofd::agent {

struct Kernel {
  uint32_t id = 0;  // 0 if no symbol has its address.
  CopyKernel copy = CopyKernel::kNone;
};

// Puts each loaded code object and its kernels in the catalog, and knows kernels by their address.
class CodeObjects {
 public:
  static void InstallHooks();

  CodeObjects(const Devices& devices, Catalog& catalog);

  void OnFrozen(hsa_executable_t executable);
  void OnDestroy(hsa_executable_t executable);
  void OnShutDown();

  std::vector<rocprofd_code_object_t> LoadedOn(uint32_t gpu_id);

  // The answer holds until generation() changes.
  Kernel KernelAt(uint64_t kernel_object);
  uint32_t generation() const { return generation_.load(std::memory_order_acquire); }

 private:
  struct Loaded {
    rocprofd_code_object_t record;
    uint64_t catalog_handle = 0;
    std::vector<uint64_t> kernel_objects;
  };

  void Add(hsa_executable_t executable, hsa_loaded_code_object_t code_object,
           const std::vector<hsa_executable_symbol_t>& symbols);
  void Forget(const Loaded& loaded);

  const Devices& devices_;
  Catalog& catalog_;
  hsa_ven_amd_loader_1_01_pfn_t loader_{};
  std::atomic<uint32_t> generation_ = 1;

  std::mutex mutex_;
  std::unordered_multimap<uint64_t, Loaded> by_executable_;
  std::unordered_map<uint64_t, Kernel> kernels_;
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
