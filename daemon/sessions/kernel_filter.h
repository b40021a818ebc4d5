#pragma once

#include <absl/container/flat_hash_map.h>

#include <optional>
#include <string>

#include "daemon/sessions/config.h"
#include "daemon/sessions/regex.h"

namespace rocprofd::daemon {

// Chooses among one process's dispatches by kernel name and iteration. Copy it for each process.
class KernelFilter {
 public:
  // `trace` is normalized.
  explicit KernelFilter(const v1::Trace& trace);

  bool keeps_all() const { return !include_ && !exclude_ && iterations_.empty(); }

  void AddSymbol(const rocprofd_record_t& symbol);
  bool Knows(uint32_t kernel_id) const { return kernel_id == 0 || kernels_.contains(kernel_id); }

  // Call once for each dispatch, in order.
  bool Keeps(uint32_t kernel_id);

  size_t bytes() const { return name_bytes_ + kernels_.capacity() * sizeof(Kernel); }
  // For when the agent has gone. If it comes back, it sends its symbols again.
  void ForgetKernelsThatNeverRan();

 private:
  struct Kernel {
    std::string name;  // Until `matches` is known: few loaded kernels ever run.
    std::optional<bool> matches;
    uint64_t dispatches = 0;
  };

  bool NameMatches(const std::string& mangled) const;

  Regex include_;
  Regex exclude_;
  std::vector<v1::IterationRange> iterations_;
  absl::flat_hash_map<uint32_t, Kernel> kernels_;
  size_t name_bytes_ = 0;
};

}  // namespace rocprofd::daemon
