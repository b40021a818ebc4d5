#include "daemon/activity/kernel_table.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "base/text.h"
#include "capture/demangle.h"
#include "rocprofd/abi/kinds.h"

namespace rocprofd::daemon {
namespace {

constexpr uint32_t kOtherKernels = ~uint32_t{0};
// Longer than any that is demangled.
constexpr size_t kMaxSymbolBytes = 9000;
constexpr size_t kCodeObjectBytes = 96;

void Add(v1::KernelTime& time, uint32_t gpu_id, uint64_t calls, uint64_t ns) {
  time.set_gpu_id(gpu_id);
  time.set_calls(time.calls() + calls);
  time.set_total_ns(time.total_ns() + ns);
}

}  // namespace

void KernelTable::AddSymbol(const rocprofd_kernel_symbol_t& symbol) {
  Name& name = names_[symbol.kernel_id];
  if (!name.text.empty() || symbol.record.data_size == 0) return;
  name.text = abi::DataOf(symbol.record).substr(0, kMaxSymbolBytes);
  name_bytes_ += name.text.size();
  kernels_of_code_object_[symbol.code_object_id].push_back(symbol.kernel_id);
}

void KernelTable::Unload(uint32_t code_object_id) {
  const auto unloaded = kernels_of_code_object_.extract(code_object_id);
  if (!unloaded) return;
  for (const uint32_t kernel_id : unloaded.mapped()) {
    const auto found = names_.find(kernel_id);
    if (found == names_.end() || found->second.has_run) continue;
    name_bytes_ -= found->second.text.size();
    names_.erase(found);
  }
}

void KernelTable::KeepOnly(const std::vector<uint32_t>& kernel_ids) {
  for (const uint32_t kernel_id : kernel_ids) names_[kernel_id].has_run = true;
  while (!kernels_of_code_object_.empty()) Unload(kernels_of_code_object_.begin()->first);
  names_.rehash(0);
}

void KernelTable::Count(uint32_t gpu_id, uint32_t kernel_id, uint64_t duration_ns) {
  const auto found = totals_.find(GpuAndKernel(gpu_id, kernel_id));
  Total& total = found != totals_.end() ? found->second : AddTotal(gpu_id, kernel_id);
  ++total.calls;
  total.ns += duration_ns;
}

KernelTable::Total& KernelTable::AddTotal(uint32_t gpu_id, uint32_t kernel_id) {
  if (totals_.size() >= 2 * kMaxCounted) gpu_id = 0;  // It is making GPUs up.
  if (totals_.size() >= kMaxCounted) return totals_[{gpu_id, kOtherKernels}];
  names_[kernel_id].has_run = true;
  return totals_[{gpu_id, kernel_id}];
}

const std::string& KernelTable::NameOf(uint32_t kernel_id) const {
  static const std::string others = "(other kernels)", unknown = "(unknown kernel)";
  if (kernel_id == kOtherKernels) return others;
  const auto found = names_.find(kernel_id);
  if (found == names_.end() || found->second.text.empty()) return unknown;
  Name& name = found->second;
  if (!std::exchange(name.demangled, true)) {
    name_bytes_ -= name.text.size();
    name.text = ValidUtf8(capture::Demangle(name.text).substr(0, kMaxNameBytes));
    name_bytes_ += name.text.size();
  }
  return name.text;
}

std::vector<v1::KernelTime> KernelTable::Gpus() const {
  std::map<uint32_t, v1::KernelTime> by_gpu;
  for (const auto& [key, total] : totals_) Add(by_gpu[key.first], key.first, total.calls, total.ns);
  std::vector<v1::KernelTime> gpus;
  gpus.reserve(by_gpu.size());
  for (auto& [gpu_id, time] : by_gpu) gpus.push_back(std::move(time));
  return gpus;
}

std::vector<v1::KernelTime> KernelTable::Longest(size_t count) const {
  if (count == 0) return {};
  using GpuAndName = std::pair<uint32_t, std::string_view>;
  absl::flat_hash_map<GpuAndName, Total> by_name;
  for (const auto& [key, total] : totals_) {
    Total& sum = by_name[{key.first, NameOf(key.second)}];
    sum = {sum.calls + total.calls, sum.ns + total.ns};
  }
  std::vector<std::pair<GpuAndName, Total>> sorted(by_name.begin(), by_name.end());
  std::ranges::sort(sorted, [](const auto& a, const auto& b) {
    return a.second.ns != b.second.ns ? a.second.ns > b.second.ns : a.first < b.first;
  });
  std::vector<v1::KernelTime> longest(std::min(count, sorted.size()));
  for (size_t i = 0; i < longest.size(); ++i) {
    const auto& [key, total] = sorted[i];
    Add(longest[i], key.first, total.calls, total.ns);
    longest[i].set_name(std::string(key.second));
  }
  return longest;
}

size_t KernelTable::bytes() const {
  return name_bytes_ + names_.capacity() * (sizeof(Name) + 2 * sizeof(uint64_t)) +
         kernels_of_code_object_.size() * kCodeObjectBytes +
         totals_.capacity() * (sizeof(GpuAndKernel) + sizeof(Total));
}

}  // namespace rocprofd::daemon
