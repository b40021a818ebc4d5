#include "daemon/sessions/config.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <fnmatch.h>

#include <algorithm>

#include "base/units.h"
#include "capture/schema.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kMaxConfigBytes = 64 * kKB;
constexpr int kMaxBuffers = 16;
constexpr uint64_t kDefaultBufferBytes = 256 * kMB;
constexpr uint64_t kMinBufferBytes = 4 * kKB;
constexpr uint64_t kMaxBufferBytes = 1024 * kGB;
constexpr uint64_t kDefaultWatermarkBytes = kMB;
constexpr uint64_t kMaxSpanNs = 365 * kDay;

absl::StatusOr<abi::KindSet> KindSetOf(const google::protobuf::RepeatedField<int>& kinds) {
  abi::KindSet set = 0;
  for (const int kind : kinds) {
    if (!abi::IsEventKind(kind) || capture::FindSchema(kind) == nullptr) {
      return InvalidConfig("record kind {} is not one that a session of this daemon can choose",
                           kind);
    }
    set |= abi::KindBit(kind);
  }
  return set;
}

bool Matches(const std::string& pattern, const abi::Function& function) {
  return fnmatch(pattern.c_str(), std::string(function.name).c_str(), FNM_CASEFOLD) == 0;
}

// Whether the trace's kinds and tables include the function, before the operations narrow them.
bool IsCandidate(const v1::Trace& trace, const abi::Function& function) {
  if (std::ranges::count(trace.kinds(), static_cast<int>(function.kind())) == 0) return false;
  if (function.kind() != ROCPROFD_KIND_HSA_CALL || trace.hsa_tables().empty()) return true;
  // HSA's tables have the numbers of v1::HsaTable.
  return std::ranges::count(trace.hsa_tables(), static_cast<int>(function.table())) != 0;
}

using Patterns = google::protobuf::RepeatedPtrField<std::string>;

bool MatchesAny(const Patterns& patterns, const abi::Function& function) {
  return std::ranges::any_of(patterns, [&](auto& pattern) { return Matches(pattern, function); });
}

absl::Status CheckPatterns(const v1::Trace& trace, Patterns& patterns) {
  for (std::string& pattern : patterns) {
    absl::StripAsciiWhitespace(&pattern);
    bool exists = false, is_traced = false;
    for (const abi::Function& function : abi::kFunctions) {
      if (!Matches(pattern, function)) continue;
      exists = true;
      is_traced |= IsCandidate(trace, function);
    }
    if (!exists)
      return InvalidConfig("'{}' matches no HSA, HIP or RCCL function that can be recorded",
                           pattern);
    if (!is_traced) {
      return InvalidConfig(
          "'{}' matches only functions that this session does not trace; add --hsa-trace, "
          "--hip-trace or --rccl-trace",
          pattern);
    }
  }
  return absl::OkStatus();
}

absl::Status CheckCalls(v1::Trace& trace) {
  for (const int table : trace.hsa_tables()) {
    if (table == v1::HSA_TABLE_UNSPECIFIED || !v1::HsaTable_IsValid(table)) {
      return InvalidConfig("there is no HSA table {}", table);
    }
  }
  RETURN_IF_ERROR(CheckPatterns(trace, *trace.mutable_operations()));
  RETURN_IF_ERROR(CheckPatterns(trace, *trace.mutable_excluded_operations()));
  const abi::FunctionSet chosen = ProbesOf(trace).functions;
  if (std::ranges::any_of(chosen.words, std::identity())) return absl::OkStatus();
  if (!trace.excluded_operations().empty()) {
    return InvalidConfig("the excluded operations leave no function to record");
  }
  if (trace.arguments()) {
    return InvalidConfig(
        "arguments are recorded only with calls; add --hsa-trace, --hip-trace or --rccl-trace");
  }
  return absl::OkStatus();
}

absl::Status CheckIterations(const v1::Trace& trace) {
  for (const v1::IterationRange& range : trace.kernel_iterations()) {
    if (range.first() == 0 || (range.last() != 0 && range.last() < range.first())) {
      return InvalidConfig("the iteration range {}-{} is backwards, or does not count from 1",
                           range.first(), range.last());
    }
  }
  return absl::OkStatus();
}

absl::Status NormalizeBuffer(v1::BufferConfig& buffer) {
  if (!v1::Policy_IsValid(buffer.policy()))
    return InvalidConfig("there is no policy {}", int{buffer.policy()});
  if (buffer.policy() == v1::POLICY_UNSPECIFIED) buffer.set_policy(v1::POLICY_LOSSLESS);
  if (buffer.size_bytes() == 0) buffer.set_size_bytes(kDefaultBufferBytes);
  if (buffer.size_bytes() < kMinBufferBytes || buffer.size_bytes() > kMaxBufferBytes) {
    return InvalidConfig("a buffer's size must be from {} to {}, not {}",
                         FormatSize(kMinBufferBytes), FormatSize(kMaxBufferBytes),
                         FormatSize(buffer.size_bytes()));
  }
  if (!buffer.has_watermark_bytes()) {
    buffer.set_watermark_bytes(std::min(kDefaultWatermarkBytes, buffer.size_bytes()));
  }
  if (buffer.watermark_bytes() > buffer.size_bytes()) {
    return InvalidConfig("the watermark, {}, is above the buffer's size, {}",
                         FormatSize(buffer.watermark_bytes()), FormatSize(buffer.size_bytes()));
  }
  return absl::OkStatus();
}

// Gives each traced kind to exactly one buffer.
absl::Status AssignKinds(v1::SessionConfig& config) {
  ASSIGN_OR_RETURN(abi::KindSet left, KindSetOf(config.trace().kinds()));
  v1::BufferConfig* takes_the_rest = nullptr;
  for (v1::BufferConfig& buffer : *config.mutable_buffers()) {
    RETURN_IF_ERROR(KindSetOf(buffer.kinds()).status());
    if (buffer.kinds().empty() && std::exchange(takes_the_rest, &buffer) != nullptr) {
      return InvalidConfig("two buffers name no kinds, and only one can take the rest");
    }
    for (const int kind : buffer.kinds()) {
      if (!(left & abi::KindBit(kind))) {
        return InvalidConfig("a buffer takes {}, which are not traced or have another buffer",
                             capture::FindSchema(kind)->plural);
      }
      left &= ~abi::KindBit(kind);
    }
  }
  for (const capture::Schema& schema : capture::AllSchemas()) {
    if (!(left & abi::KindBit(schema.kind))) continue;
    if (takes_the_rest == nullptr) return InvalidConfig("no buffer takes {}", schema.plural);
    takes_the_rest->add_kinds(static_cast<v1::Kind>(schema.kind));
  }
  return absl::OkStatus();
}

// A trace that names no kinds gets those that its buffers name, and the default kinds if a buffer
// takes the rest.
void FillInKinds(v1::SessionConfig& config) {
  v1::Trace& trace = *config.mutable_trace();
  if (!trace.kinds().empty()) return;
  bool has_general_buffer = false;
  for (const v1::BufferConfig& buffer : config.buffers()) {
    trace.mutable_kinds()->MergeFrom(buffer.kinds());
    has_general_buffer |= buffer.kinds().empty();
  }
  for (const capture::Schema& schema : capture::AllSchemas()) {
    const auto kind = static_cast<v1::Kind>(schema.kind);
    if (schema.flag.preset != capture::Preset::kDefault) continue;
    if (has_general_buffer && std::ranges::count(trace.kinds(), kind) == 0) trace.add_kinds(kind);
  }
  if (!config.has_snapshot() || !has_general_buffer) return;
  for (const v1::Kind kind : {v1::KIND_SCRATCH_MEMORY, v1::KIND_DRIVER_EVENT}) {
    if (std::ranges::count(trace.kinds(), kind) != 0) continue;
    trace.add_kinds(kind);
    trace.add_optional_kinds(kind);
  }
}

}  // namespace

absl::Status NormalizeConfig(
    v1::SessionConfig& config_untrusted,
    absl::FunctionRef<absl::Status(v1::SessionConfig&)> normalize_sources) {
  v1::SessionConfig& config = config_untrusted;
  if (config.ByteSizeLong() > kMaxConfigBytes) {
    return InvalidConfig("a session's config may have at most {}", FormatSize(kMaxConfigBytes));
  }
  // Ignoring unknown fields would record something other than what was asked for.
  const size_t size_with_unknown_fields = config.ByteSizeLong();
  config.DiscardUnknownFields();
  if (config.ByteSizeLong() != size_with_unknown_fields) {
    return InvalidConfig("the config has options that this daemon, version {}, does not know",
                         ROCPROFD_VERSION);
  }
  if (config.buffers_size() > kMaxBuffers)
    return InvalidConfig("a session may have at most {} buffers", kMaxBuffers);
  if (std::max(config.delay_ns(), config.duration_ns()) > kMaxSpanNs) {
    return InvalidConfig("a delay or a duration may be at most 365 days");
  }
  if (config.buffers().empty()) config.add_buffers();
  for (v1::BufferConfig& buffer : *config.mutable_buffers())
    RETURN_IF_ERROR(NormalizeBuffer(buffer));
  RETURN_IF_ERROR(normalize_sources(config));
  FillInKinds(config);
  RETURN_IF_ERROR(KindSetOf(config.trace().optional_kinds()).status());
  RETURN_IF_ERROR(AssignKinds(config));
  RETURN_IF_ERROR(CheckCalls(*config.mutable_trace()));
  return CheckIterations(config.trace());
}

uint64_t LeadNs(const v1::SessionConfig& config, const v1::ClockPair& now) {
  return config.delay_ns() + std::max(config.start_unix_ns(), now.unix_ns()) - now.unix_ns();
}

abi::Probes ProbesOf(const v1::Trace& trace) {
  abi::Probes probes{.kinds = KindSetOf(trace.kinds()).value_or(0)};
  abi::FunctionSet named;
  abi::KindSet narrowed = 0;
  for (const abi::Function& function : abi::kFunctions) {
    if (MatchesAny(trace.operations(), function)) {
      named.Add(function.id);
      narrowed |= abi::KindBit(function.kind());
    }
  }
  for (const abi::Function& function : abi::kFunctions) {
    const bool chosen = named.Has(function.id) || !(narrowed & abi::KindBit(function.kind()));
    if (chosen && IsCandidate(trace, function) &&
        !MatchesAny(trace.excluded_operations(), function)) {
      probes.functions.Add(function.id);
    }
  }
  if (trace.arguments()) probes.functions_with_arguments = probes.functions;
  return probes;
}

bool HasKernelFilter(const v1::Trace& trace) {
  return !trace.kernel_include_regex().empty() || !trace.kernel_exclude_regex().empty() ||
         !trace.kernel_iterations().empty();
}

abi::KindSet OptionalKindsOf(const v1::Trace& trace) {
  return KindSetOf(trace.optional_kinds()).value_or(0);
}

abi::KindSet KindsOf(const v1::BufferConfig& buffer) {
  return KindSetOf(buffer.kinds()).value_or(0);
}

}  // namespace rocprofd::daemon
