#include "client/analysis/filter.h"

#include <absl/strings/match.h>
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <set>

#include "base/text.h"
#include "capture/schema.h"

namespace rocprofd::analysis {
namespace {

bool IsAmong(uint32_t value, const std::vector<uint32_t>& values) {
  return std::ranges::find(values, value) != values.end();
}

template <typename Values>
absl::Status Absent(std::string_view what, std::string_view which, const Values& present) {
  return absl::NotFoundError(
      fmt::format("the capture has no {} {}; it has {}", what, which,
                  present.empty() ? "none" : fmt::to_string(fmt::join(present, ", "))));
}

absl::Status CheckProcesses(const FilterOptions& options, const std::vector<Process>& processes) {
  std::set<uint32_t> pids, ranks;
  for (const Process& process : processes) {
    pids.insert(process.info().pid());
    if (process.info().has_rank()) ranks.insert(process.info().rank());
  }
  for (const uint32_t pid : options.pids) {
    if (!pids.contains(pid)) return Absent("pid", std::to_string(pid), pids);
  }
  for (const uint32_t rank : options.ranks) {
    if (!ranks.contains(rank)) return Absent("rank", std::to_string(rank), ranks);
  }
  return absl::OkStatus();
}

absl::StatusOr<uint32_t> FindGpuId(const std::string& name, const v1::Node& node) {
  std::vector<std::string> present;
  for (const v1::Gpu& gpu : node.gpus()) {
    // Nodes have the same addresses, so among several a GPU goes by "HOST:INDEX".
    const bool has_host = !gpu.hostname().empty();
    const std::string place =
        has_host ? fmt::format("{}:{}", gpu.hostname(), gpu.index_on_host()) : gpu.pci_address();
    for (const std::string& alias :
         {std::to_string(gpu.index()), std::to_string(gpu.gpu_id()), place, gpu.uuid()}) {
      if (!alias.empty() && absl::EqualsIgnoreCase(alias, name)) return gpu.gpu_id();
    }
    present.push_back(fmt::format("{} ({})", gpu.index(), place));
  }
  return Absent("GPU", name, present);
}

bool NameMatches(const capture::Kernel& kernel, const RE2& regex) {
  return RE2::PartialMatch(ValidUtf8(kernel.name()), regex) ||
         RE2::PartialMatch(ValidUtf8(kernel.mangled_name()), regex);
}

}  // namespace

absl::StatusOr<std::unique_ptr<RE2>> CompileRegex(const std::string& pattern) {
  if (pattern.empty()) return nullptr;
  auto regex = std::make_unique<RE2>(pattern, RE2::Quiet);
  if (regex->ok()) return regex;
  return absl::InvalidArgumentError(
      fmt::format("'{}' is not a regular expression: {}", pattern, regex->error()));
}

Filter::Filter() = default;
Filter::~Filter() = default;

absl::Status Filter::Configure(const FilterOptions& options, const v1::Node& node,
                               const std::vector<Process>& processes, uint64_t origin_ns) {
  options_ = options;
  range_ = {options.from_ns ? origin_ns + *options.from_ns : 0,
            options.to_ns ? origin_ns + *options.to_ns : UINT64_MAX};
  if (range_.last_ns < range_.first_ns) {
    return absl::InvalidArgumentError("the time range is empty: --to is earlier than --from");
  }
  ASSIGN_OR_RETURN(include_, CompileRegex(options.kernel_include_regex));
  ASSIGN_OR_RETURN(exclude_, CompileRegex(options.kernel_exclude_regex));
  RETURN_IF_ERROR(CheckProcesses(options, processes));
  for (const std::string& gpu : options.gpus) {
    ASSIGN_OR_RETURN(gpu_ids_.emplace_back(), FindGpuId(gpu, node));
  }
  keeps_every_record_ =
      !options.from_ns && !options.to_ns && gpu_ids_.empty() && !include_ && !exclude_;
  return absl::OkStatus();
}

bool Filter::Keeps(const v1::Process& process) const {
  return (options_.pids.empty() || IsAmong(process.pid(), options_.pids)) &&
         (options_.ranks.empty() ||
          (process.has_rank() && IsAmong(process.rank(), options_.ranks)));
}

bool Filter::MayKeep(rocprofd_kind_t kind, TimeSpan span) const {
  if (EndsLater(kind)) span.last_ns = UINT64_MAX;
  return span.Touches(range_);
}

bool Filter::Matches(const Process& process, const rocprofd_record_t& record) {
  // Work that never ended reaches into any later range, since a hung kernel is what the user most
  // needs to see there.
  const bool is_open = !IsTimed(record) && UnfinishedStatusOf(record) != ROCPROFD_WORK_UNTIMED;
  if (!range_.Touches({record.start_ns, is_open ? UINT64_MAX : record.end_ns})) return false;
  const capture::Kernel* kernel =
      include_ || exclude_ ? process.catalog->FindKernel(record) : nullptr;
  return KeepsGpusOf(record) && (kernel == nullptr || KeepsKernel(*kernel));
}

// A record that names no GPU is kept, unless it is work such as a copy within the host.
bool Filter::KeepsGpusOf(const rocprofd_record_t& record) const {
  if (gpu_ids_.empty()) return true;
  bool names_gpu = IsWork(record.kind);
  for (const capture::Field& field : capture::FieldsWithRole(record.kind, capture::Role::kGpu)) {
    const uint32_t gpu_id = field.Read(record);
    if (KeepsGpu(gpu_id)) return true;
    names_gpu |= gpu_id != 0;
  }
  return !names_gpu;
}

bool Filter::KeepsGpu(uint32_t gpu_id) const {
  return gpu_ids_.empty() || IsAmong(gpu_id, gpu_ids_);
}

bool Filter::KeepsKernel(const capture::Kernel& kernel) {
  const auto [verdict, is_new] = verdicts_.try_emplace(&kernel);
  if (is_new) {
    verdict->second = (!include_ || NameMatches(kernel, *include_)) &&
                      !(exclude_ && NameMatches(kernel, *exclude_));
  }
  return verdict->second;
}

}  // namespace rocprofd::analysis
