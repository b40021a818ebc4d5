#include "client/cli/sessions/session_options.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"
#include "base/units.h"
#include "capture/schema.h"
#include "client/cli/sessions/option_parsing.h"
#include "rocprofd/abi/functions.h"

namespace rocprofd::cli {
namespace {

using capture::Preset;
using capture::Schema;

static_assert(static_cast<int>(abi::Table::kHsaCore) == v1::HSA_TABLE_CORE &&
              static_cast<int>(abi::Table::kHsaAmd) == v1::HSA_TABLE_AMD &&
              static_cast<int>(abi::Table::kHsaImage) == v1::HSA_TABLE_IMAGE);

struct PresetSwitch {
  Preset preset;
  const char* name;
  const char* short_flag;
};
constexpr PresetSwitch kPresets[] = {{Preset::kRuntime, "runtime", "-r,"},
                                     {Preset::kSystem, "sys", "-s,"}};

// Returns the kinds that have a switch, the most usual first.
std::vector<Schema> KindsWithFlags() {
  std::vector<Schema> kinds;
  std::ranges::copy_if(capture::AllSchemas(), std::back_inserter(kinds),
                       [](const Schema& kind) { return !kind.flag.name.empty(); });
  std::ranges::stable_sort(kinds, {}, [](const Schema& kind) { return kind.flag.preset; });
  return kinds;
}

std::string NamesOfKinds(Preset up_to) {
  std::vector<std::string> names;
  for (const Schema& kind : KindsWithFlags()) {
    if (kind.flag.preset <= up_to) names.emplace_back(kind.flag.name);
  }
  return absl::StrJoin(names, ", ");
}

void ChooseKinds(const std::map<std::string, bool>& switches, bool uses_hardware,
                 v1::Trace& trace) {
  const bool any_on = uses_hardware ||
                      std::ranges::any_of(switches, [](const auto& given) { return given.second; });
  // The most specific switch decides: the library's, the kind's, and then a preset's.
  auto is_on = [&](const Schema& kind, std::string_view library) {
    std::vector<std::string_view> names = {library, kind.flag.name};
    for (const PresetSwitch& preset : kPresets) {
      if (kind.flag.preset <= preset.preset) names.emplace_back(preset.name);
    }
    for (const std::string_view name : names) {
      if (const auto given = switches.find(std::string(name)); given != switches.end())
        return given->second;
    }
    // Collectives say little without their kernels, so switching kernels off leaves them out too.
    if (kind.kind == ROCPROFD_KIND_COLLECTIVE && switches.contains("kernel")) return false;
    return kind.flag.preset == Preset::kDefault && !any_on;
  };
  for (const Schema& kind : KindsWithFlags()) {
    bool wanted = kind.shape != capture::Shape::kCall && is_on(kind, "");
    for (const abi::Library& library : abi::kLibraries) {
      if (library.kind != kind.kind || !is_on(kind, library.flag)) continue;
      wanted = true;
      if (kind.kind == ROCPROFD_KIND_HSA_CALL)
        trace.add_hsa_tables(static_cast<v1::HsaTable>(library.table));
    }
    if (wanted) AddKind(static_cast<v1::Kind>(kind.kind), trace);
    // A preset works on every runtime, also on one that does not report scratch memory.
    if (wanted && kind.kind == ROCPROFD_KIND_SCRATCH_MEMORY &&
        !switches.contains(std::string(kind.flag.name))) {
      trace.add_optional_kinds(v1::KIND_SCRATCH_MEMORY);
    }
  }
  // An RCCL call says little without its collective, and a collective without its kernel. So each
  // brings the next along, unless that has a switch of its own on the command line.
  auto bring = [&](v1::Kind cause, v1::Kind brought) {
    const auto given = switches.find(std::string(capture::FindSchema(brought)->flag.name));
    if (std::ranges::count(trace.kinds(), cause) != 0 && given == switches.end())
      AddKind(brought, trace);
  };
  bring(v1::KIND_RCCL_CALL, v1::KIND_COLLECTIVE);
  bring(v1::KIND_COLLECTIVE, v1::KIND_KERNEL_DISPATCH);
}

bool HasDefaultKinds(const v1::Trace& trace) {
  return std::ranges::all_of(trace.kinds(), [](int kind) {
    return capture::FindSchema(kind)->flag.preset == Preset::kDefault;
  });
}

// Takes "3", "5-8", "10-" and lists of them, also in rocprofv3's brackets: "[1, 2, [5-8]]".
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
  for (const Schema& kind : KindsWithFlags()) {
    if (name != kind.flag.name) continue;
    buffer.add_kinds(static_cast<v1::Kind>(kind.kind));
    return absl::OkStatus();
  }
  return absl::InvalidArgumentError(
      fmt::format("'{}' is neither a kind ({}) nor size=, watermark= or policy=", name,
                  NamesOfKinds(Preset::kNone)));
}

// Takes a text such as "hsa,hip,size=64MB,policy=ring".
absl::Status ParseBuffer(const std::string& text, v1::BufferConfig& buffer) {
  for (const absl::string_view item : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    const std::pair<std::string, std::string> setting =
        absl::StrSplit(item, absl::MaxSplits('=', 1));
    const std::string name = TrimmedLower(setting.first);
    if (name == "size" || name == "watermark") {
      ASSIGN_OR_RETURN(const uint64_t bytes, ParseSize(setting.second));
      name == "size" ? buffer.set_size_bytes(bytes) : buffer.set_watermark_bytes(bytes);
    } else {
      RETURN_IF_ERROR(name == "policy" ? SetPolicy(setting.second, buffer)
                                       : AddKindNamed(TrimmedLower(item), buffer));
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
  ChooseKinds(options.switches,
              options.sampling.wanted() || options.thread_trace.wanted || options.counting.wanted(),
              trace);
  RETURN_IF_ERROR(AddCounting(options.counting, trace));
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

std::vector<TraceSwitch> TraceSwitches() {
  std::vector<TraceSwitch> switches;
  for (const Schema& kind : KindsWithFlags()) {
    switches.push_back({std::string(kind.flag.name), "", std::string(kind.flag.help)});
    for (const abi::Library& library : abi::kLibraries) {
      if (library.kind == kind.kind && !library.flag.empty())
        switches.push_back({std::string(library.flag), "", std::string(library.help)});
    }
  }
  for (const PresetSwitch& preset : kPresets)
    switches.push_back({preset.name, preset.short_flag, "All of " + NamesOfKinds(preset.preset)});
  return switches;
}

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
  // The default kinds are left to the daemon, which adds to them for a snapshot.
  if (options.switches.empty() && options.buffers.empty() && HasDefaultKinds(config.trace()))
    config.mutable_trace()->clear_kinds();

  config.set_wait_for_lease(options.wait_for_lease);
  if (options.delay_ns) config.set_delay_ns(*options.delay_ns);
  if (options.start_unix_ns) config.set_start_unix_ns(*options.start_unix_ns);
  if (options.duration_ns == 0) return absl::InvalidArgumentError("--duration must be above 0");
  config.set_duration_ns(options.duration_ns.value_or(0));
  return config;
}

}  // namespace rocprofd::cli
