#include "client/cli/sessions/session_options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "client/cli/sessions/option_parsing.h"

namespace rocprofd::cli {

const std::vector<TraceSwitch> kTraceSwitches = {
    {"kernel", "", "Kernel dispatches"},
    {"memory-copy", "", "Asynchronous memory copies"},
    {"memory-allocation", "", "Allocations and frees"},
    {"marker", "", "ROCTx marks and ranges"},
    {"hip", "", "HIP runtime calls"},
    {"hip-runtime", "", "The same"},
    {"hsa", "", "HSA calls, of all three tables"},
    {"hsa-core", "", "HSA core calls"},
    {"hsa-amd", "", "HSA calls of AMD's extension"},
    {"hsa-image", "", "HSA image calls"},
    {"runtime", "-r,", "Kernels, copies, allocations, markers and HIP calls"},
    {"sys", "-s,", "Those, and HSA calls"},
};

namespace {

struct Source {
  v1::Kind kind;
  v1::HsaTable table;
  bool by_default;
  // The switches that decide it, the most specific first.
  std::vector<std::string> switches;

  // The switch for all of its kind, which is also that kind's name in --buffer.
  const std::string& KindName() const {
    return switches[table == v1::HSA_TABLE_UNSPECIFIED ? 0 : 1];
  }
};

const Source kSources[] = {
    {v1::KIND_KERNEL_DISPATCH, {}, true, {"kernel", "runtime", "sys"}},
    {v1::KIND_MEMORY_COPY, {}, true, {"memory-copy", "runtime", "sys"}},
    {v1::KIND_MARKER, {}, true, {"marker", "runtime", "sys"}},
    {v1::KIND_MEMORY_ALLOCATION, {}, false, {"memory-allocation", "runtime", "sys"}},
    {v1::KIND_HIP_CALL, {}, false, {"hip", "hip-runtime", "runtime", "sys"}},
    {v1::KIND_HSA_CALL, v1::HSA_TABLE_CORE, false, {"hsa-core", "hsa", "sys"}},
    {v1::KIND_HSA_CALL, v1::HSA_TABLE_AMD, false, {"hsa-amd", "hsa", "sys"}},
    {v1::KIND_HSA_CALL, v1::HSA_TABLE_IMAGE, false, {"hsa-image", "hsa", "sys"}},
};

std::string Lower(absl::string_view text) {
  return absl::AsciiStrToLower(absl::StripAsciiWhitespace(text));
}

void ChooseKinds(const std::map<std::string, bool>& switches, bool uses_hardware,
                 v1::Trace& trace) {
  const bool any_on = uses_hardware ||
                      std::ranges::any_of(switches, [](const auto& given) { return given.second; });
  for (const Source& source : kSources) {
    const auto given =
        std::ranges::find_if(source.switches, [&](auto& name) { return switches.contains(name); });
    const bool is_on =
        given != source.switches.end() ? switches.at(*given) : source.by_default && !any_on;
    if (!is_on) continue;
    AddKind(source.kind, trace);
    if (source.table != v1::HSA_TABLE_UNSPECIFIED) trace.add_hsa_tables(source.table);
  }
}

// "3", "5-8", "10-", and lists of them; also in rocprofv3's brackets: "[1, 2, [5-8]]".
absl::Status AddIterations(const std::string& text, v1::Trace& trace) {
  const int before = trace.kernel_iterations_size();
  bool valid = true;
  for (const absl::string_view item :
       absl::StrSplit(text, absl::ByAnyChar("[], "), absl::SkipEmpty())) {
    const std::vector<absl::string_view> ends = absl::StrSplit(item, '-');
    uint64_t first = 0, last = 0;
    valid &= ends.size() <= 2 && absl::SimpleAtoi(ends.front(), &first) &&
             (ends.back().empty() || (absl::SimpleAtoi(ends.back(), &last) && last != 0));
    v1::IterationRange& range = *trace.add_kernel_iterations();
    range.set_first(first);
    range.set_last(last);
  }
  if (valid && trace.kernel_iterations_size() > before) return absl::OkStatus();
  return absl::InvalidArgumentError(fmt::format(
      "'{}' is not an iteration range; give one like 1,5-8,100-, counting from 1", text));
}

absl::Status SetPolicy(const std::string& name, v1::BufferConfig& buffer) {
  v1::Policy policy;
  if (!v1::Policy_Parse(EnumName(name, "POLICY_"), &policy)) {
    return absl::InvalidArgumentError(
        fmt::format("'{}' is not a policy; choose lossless, ring or discard", name));
  }
  buffer.set_policy(policy);
  return absl::OkStatus();
}

absl::Status AddKindNamed(const std::string& name, v1::BufferConfig& buffer) {
  for (const Source& source : kSources) {
    if (name != source.KindName()) continue;
    buffer.add_kinds(source.kind);
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      fmt::format("'{}' is neither a kind (kernel, memory-copy, memory-allocation, marker, hip, "
                  "hsa) nor size=, watermark= or policy=",
                  name));
}

// "hsa,hip,size=64MB,policy=ring"
absl::Status ParseBuffer(const std::string& text, v1::BufferConfig& buffer) {
  for (const absl::string_view item : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    const std::pair<std::string, std::string> setting =
        absl::StrSplit(item, absl::MaxSplits('=', 1));
    const std::string name = Lower(setting.first);
    if (name == "size" || name == "watermark") {
      ASSIGN_OR_RETURN(const uint64_t bytes, ParseSize(setting.second));
      name == "size" ? buffer.set_size_bytes(bytes) : buffer.set_watermark_bytes(bytes);
    } else {
      RETURN_IF_ERROR(name == "policy" ? SetPolicy(setting.second, buffer)
                                       : AddKindNamed(Lower(item), buffer));
    }
  }
  return buffer.kinds().empty() ? absl::InvalidArgumentError("it names no kind of record")
                                : absl::OkStatus();
}

absl::Status AddBuffers(const SessionOptions& options, v1::SessionConfig& config) {
  v1::BufferConfig general;
  if (options.buffer_bytes == 0) return absl::InvalidArgumentError("--buffer-size must be above 0");
  general.set_size_bytes(options.buffer_bytes.value_or(0));
  if (options.watermark_bytes) general.set_watermark_bytes(*options.watermark_bytes);
  if (!options.policy.empty()) RETURN_IF_ERROR(SetPolicy(options.policy, general));

  int kinds_taken = 0;
  for (const std::string& text : options.buffers) {
    v1::BufferConfig& buffer = *config.add_buffers();
    RETURN_IF_ERROR(WithContext(ParseBuffer(text, buffer), "--buffer " + text));
    for (const int kind : buffer.kinds())
      AddKind(static_cast<v1::Kind>(kind), *config.mutable_trace());
    kinds_taken += buffer.kinds_size();
  }
  if (kinds_taken < config.trace().kinds_size()) *config.add_buffers() = general;
  return absl::OkStatus();
}

absl::Status SetRegex(const std::string& regex, std::string* field) {
  if (ValidUtf8(regex) != regex) return absl::InvalidArgumentError("a regex must be valid UTF-8");
  *field = regex;
  return absl::OkStatus();
}

absl::Status SetTrace(const SessionOptions& options, v1::Trace& trace) {
  ChooseKinds(options.switches, options.sampling.wanted() || options.thread_trace.wanted, trace);
  RETURN_IF_ERROR(AddThreadTrace(options.thread_trace, trace));
  RETURN_IF_ERROR(AddSampling(options.sampling, trace));
  for (const std::string& operation : options.operations)
    trace.add_operations(ValidUtf8(operation));
  for (const std::string& operation : options.excluded_operations)
    trace.add_excluded_operations(ValidUtf8(operation));
  trace.set_arguments(options.arguments);
  RETURN_IF_ERROR(SetRegex(options.kernel_include_regex, trace.mutable_kernel_include_regex()));
  RETURN_IF_ERROR(SetRegex(options.kernel_exclude_regex, trace.mutable_kernel_exclude_regex()));
  for (const std::string& text : options.kernel_iterations)
    RETURN_IF_ERROR(AddIterations(text, trace));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<v1::Selector> ToSelector(const SessionOptions& options) {
  v1::Selector selector;
  selector.mutable_pids()->Assign(options.pids.begin(), options.pids.end());
  for (const std::string& gpu : options.gpus) selector.add_gpus(ValidUtf8(gpu));
  RETURN_IF_ERROR(SetRegex(options.name_regex, selector.mutable_name_regex()));
  selector.set_job(ValidUtf8(options.job));
  selector.set_pod(ValidUtf8(options.pod));
  return selector;
}

absl::StatusOr<v1::SessionConfig> ToConfig(const SessionOptions& options) {
  v1::SessionConfig config;
  ASSIGN_OR_RETURN(*config.mutable_selector(), ToSelector(options));
  RETURN_IF_ERROR(SetTrace(options, *config.mutable_trace()));
  RETURN_IF_ERROR(AddBuffers(options, config));
  if (config.trace().kinds().empty())
    return absl::InvalidArgumentError("every kind of record is switched off");

  config.set_wait_for_lease(options.wait_for_lease);
  if (options.delay_ns) config.set_delay_ns(*options.delay_ns);
  if (options.start_unix_ns) config.set_start_unix_ns(*options.start_unix_ns);
  if (options.duration_ns == 0) return absl::InvalidArgumentError("--duration must be above 0");
  config.set_duration_ns(options.duration_ns.value_or(0));
  return config;
}

}  // namespace rocprofd::cli
