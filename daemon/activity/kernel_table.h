#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "rocprofd/records.h"
#include "rocprofd/v1/activity.pb.h"

namespace rocprofd::daemon {

// One process's kernels: their names, and how often and how long each has run on each GPU.
class KernelTable {
 public:
  // Kernels beyond this many are counted together, as "(other kernels)".
  static constexpr size_t kMaxCounted = 8192;
  static constexpr size_t kMaxNameBytes = 4096;

  struct Total {
    uint64_t calls = 0;
    uint64_t ns = 0;
  };
  using GpuAndKernel = std::pair<uint32_t, uint32_t>;

  void AddSymbol(const rocprofd_kernel_symbol_t& symbol);
  // Forgets the names of its kernels that have not run.
  void Unload(uint32_t code_object_id);
  // Gives back all names but those of `kernel_ids` and of the kernels that have run.
  void KeepOnly(const std::vector<uint32_t>& kernel_ids);

  void Count(uint32_t gpu_id, uint32_t kernel_id, uint64_t duration_ns);

  // Demangled, cut and valid UTF-8.
  const std::string& NameOf(uint32_t kernel_id) const;
  // Each GPU's total.
  std::vector<v1::KernelTime> Gpus() const;
  // Longest first. Kernels with one name on one GPU are one.
  std::vector<v1::KernelTime> Longest(size_t count) const;
  const absl::flat_hash_map<GpuAndKernel, Total>& totals() const { return totals_; }

  size_t bytes() const;

 private:
  struct Name {
    std::string text;
    bool demangled = false;  // On first use: a program runs few of the kernels that it loads.
    bool has_run = false;
  };

  Total& AddTotal(uint32_t gpu_id, uint32_t kernel_id);

  mutable absl::flat_hash_map<uint32_t, Name> names_;
  mutable size_t name_bytes_ = 0;
  std::map<uint32_t, std::vector<uint32_t>> kernels_of_code_object_;
  absl::flat_hash_map<GpuAndKernel, Total> totals_;
};

}  // namespace rocprofd::daemon
