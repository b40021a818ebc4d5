#include "client/cli/sessions/thread_trace_options.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include "base/text.h"
#include "client/cli/sessions/option_parsing.h"

namespace rocprofd::cli {
namespace {

// ROCprof Compute Viewer draws its summary from these counters, and expects them in this order.
constexpr char kActivityCounters[] =
    "SQ_BUSY_CU_CYCLES SQ_VALU_MFMA_BUSY_CYCLES SQ_ACTIVE_INST_VALU SQ_ACTIVE_INST_LDS "
    "SQ_ACTIVE_INST_VMEM SQ_ACTIVE_INST_FLAT SQ_ACTIVE_INST_SCA SQ_ACTIVE_INST_MISC";

absl::StatusOr<uint32_t> ParseSmallNumber(const std::string& text) {
  ASSIGN_OR_RETURN(const uint64_t number, ParseNumber(text));
  if (number <= UINT32_MAX) return number;
  return absl::InvalidArgumentError(text + " is too large");
}

// Takes a list such as "SQ_INSTS_VALU:0x3 26".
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

absl::Status AddThreadTrace(const ThreadTraceOptions& options, v1::Trace& trace) {
  if (!options.wanted) return absl::OkStatus();
  AddKind(v1::KIND_KERNEL_DISPATCH, trace);
  AddKind(v1::KIND_SHADER_DATA, trace);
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
