// Which processes, GPUs, kernels and times a user asks about. A CaptureView owns the Filter, on the
// thread that reads it.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "client/analysis/name_table.h"

namespace re2 {
class RE2;
}

namespace rocprofd::analysis {

// The part of a capture that a user asks about. Everything that is set must match.
struct FilterOptions {
  // Both times count from CaptureView::origin_ns().
  std::optional<uint64_t> from_ns;
  std::optional<uint64_t> to_ns;
  std::vector<uint32_t> pids;
  std::vector<uint32_t> ranks;
  // A GPU is named by its index, gpu_id, UUID or PCI address or, among several nodes, by
  // "HOST:INDEX".
  std::vector<std::string> gpus;
  // Both are RE2 patterns, which are searched for in a kernel's mangled and demangled names.
  std::string kernel_include_regex;
  std::string kernel_exclude_regex;
};

// Returns null for an empty pattern.
absl::StatusOr<std::unique_ptr<re2::RE2>> CompileRegex(const std::string& pattern);

// The options, applied to one capture.
class Filter {
 public:
  Filter();
  ~Filter();

  // Fails if an option is malformed, or names a process or a GPU that the capture lacks.
  absl::Status Configure(const FilterOptions& options, const v1::Node& node,
                         const std::vector<Process>& processes, uint64_t origin_ns);

  bool Keeps(const v1::Process& process) const;
  bool Keeps(const v1::Gpu& gpu) const { return KeepsGpu(gpu.gpu_id()); }
  bool Keeps(const Process& process, const rocprofd_record_t& record) {
    return keeps_every_record_ || Matches(process, record);
  }
  bool KeepsKernel(const capture::Kernel& kernel);
  // Returns false if no record of a block of this kind and span can be kept.
  bool MayKeep(rocprofd_kind_t kind, TimeSpan span) const;

  // Whether the filter keeps all the records of the processes that it keeps.
  bool keeps_every_record() const { return keeps_every_record_; }
  bool keeps_every_process() const { return options_.pids.empty() && options_.ranks.empty(); }
  bool keeps_every_kernel() const { return !include_ && !exclude_; }
  TimeSpan range() const { return range_; }

 private:
  bool Matches(const Process& process, const rocprofd_record_t& record);
  bool KeepsGpusOf(const rocprofd_record_t& record) const;
  bool KeepsGpu(uint32_t gpu_id) const;

  FilterOptions options_;
  bool keeps_every_record_ = true;
  TimeSpan range_;
  std::vector<uint32_t> gpu_ids_;
  std::unique_ptr<re2::RE2> include_, exclude_;
  absl::flat_hash_map<const capture::Kernel*, bool> verdicts_;
};

}  // namespace rocprofd::analysis
