#include "client/cli/sessions/thread_trace_options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/text.h"

namespace rocprofd::cli {
namespace {

// Those from which ROCprof Compute Viewer draws its summary, in its order.
constexpr char kActivityCounters[] =
    "SQ_BUSY_CU_CYCLES SQ_VALU_MFMA_BUSY_CYCLES SQ_ACTIVE_INST_VALU SQ_ACTIVE_INST_LDS "
    "SQ_ACTIVE_INST_VMEM SQ_ACTIVE_INST_FLAT SQ_ACTIVE_INST_SCA SQ_ACTIVE_INST_MISC";

absl::StatusOr<uint32_t> ParseSmallNumber(const std::string& text) {
  ASSIGN_OR_RETURN(const uint64_t number, ParseNumber(text));
  if (number <= UINT32_MAX) return number;
  return absl::InvalidArgumentError(text + " is too large");
}

// "SQ_INSTS_VALU:0x3 26"
absl::Status AddCounters(const std::string& list, v1::ThreadTrace& settings) {
  for (const absl::string_view item :
       absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty())) {
    const std::vector<std::string> parts = absl::StrSplit(item, absl::MaxSplits(':', 1));
    v1::ThreadTrace::Counter& counter = *settings.add_counters();
    if (absl::ascii_isdigit(item.front())) {
      ASSIGN_OR_RETURN(const uint32_t id, ParseSmallNumber(parts.front()));
      counter.set_id(id);
    } else {
      counter.set_name(absl::AsciiStrToUpper(ValidUtf8(parts.front())));
    }
    if (parts.size() == 1) continue;
    ASSIGN_OR_RETURN(const uint32_t simd_mask, ParseSmallNumber(parts.back()));
    counter.set_simd_mask(simd_mask);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<uint64_t> ParseNumber(std::string_view text) {
  uint64_t number = 0;
  const absl::string_view digits = absl::StripAsciiWhitespace(ToAbsl(text));
  if (absl::StartsWithIgnoreCase(digits, "0x") ? absl::SimpleHexAtoi(digits, &number)
                                               : absl::SimpleAtoi(digits, &number)) {
    return number;
  }
  return absl::InvalidArgumentError(fmt::format("'{}' is not a number such as 3 or 0xF", text));
}

absl::Status AddThreadTrace(const ThreadTraceOptions& options, v1::Trace& trace) {
  if (!options.wanted) return absl::OkStatus();
  for (const v1::Kind kind : {v1::KIND_KERNEL_DISPATCH, v1::KIND_SHADER_DATA}) {
    if (std::ranges::count(trace.kinds(), kind) == 0) trace.add_kinds(kind);
  }
  v1::ThreadTrace& settings = *trace.mutable_thread_trace();
  if (options.mode == "device") settings.set_mode(v1::ThreadTrace::MODE_DEVICE);
  if (options.target_cu) settings.set_target_cu(*options.target_cu);
  if (options.shader_engine_mask) settings.set_shader_engine_mask(*options.shader_engine_mask);
  if (options.buffer_bytes) settings.set_buffer_bytes(*options.buffer_bytes);
  if (options.simd_select) settings.set_simd_select(*options.simd_select);
  if (options.serialize_timeout_ns)
    settings.set_serialize_timeout_ns(*options.serialize_timeout_ns);
  settings.set_serialize_all(options.serialize_all);
  settings.set_max_traces(options.max_traces);
  settings.set_counter_period(options.activity_period.value_or(options.counter_period));
  if (options.activity_period) return AddCounters(kActivityCounters, settings);
  for (const std::string& list : options.counters) {
    RETURN_IF_ERROR(WithContext(AddCounters(list, settings), "--att-perfcounters"));
  }
  return absl::OkStatus();
}

}  // namespace rocprofd::cli
