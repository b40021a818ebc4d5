#include "client/c_api/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/text.h"
#include "client/c_api/boundary.h"
#include "rocprofd/abi/kinds.h"

namespace rocprofd::c_api {
namespace {

using google::protobuf::RepeatedField;
using google::protobuf::RepeatedPtrField;

constexpr uint64_t kKnownSessionFlags = ROCPROFD_SESSION_RECORD_ARGUMENTS;
constexpr uint64_t kKnownCounterFlags =
    ROCPROFD_COUNTERS_DEVICE_MODE | ROCPROFD_COUNTERS_ROOFLINE | ROCPROFD_COUNTERS_WAIT_FOR_LEASE;

template <typename T>
absl::StatusOr<std::span<const T>> ArrayOf(const T* items, size_t count, std::string_view name) {
  RETURN_IF_ERROR(RequireNotNull(items != nullptr || count == 0, name));
  return std::span(items, count);
}

absl::Status CheckReserved(uint64_t reserved) {
  return reserved == 0 ? absl::OkStatus() : absl::InvalidArgumentError("`reserved` is not 0");
}

absl::Status SetText(const char* text, std::string_view name, std::string* field) {
  if (text == nullptr) return absl::OkStatus();
  *field = ValidUtf8(text);
  if (*field == text) return absl::OkStatus();
  return absl::InvalidArgumentError(fmt::format("`{}` is not UTF-8", name));
}

absl::Status AddTexts(const char* const* items, size_t count, std::string_view name,
                      RepeatedPtrField<std::string>* field) {
  ASSIGN_OR_RETURN(const auto texts, ArrayOf(items, count, name));
  for (const char* text : texts) {
    const std::string item = fmt::format("{}[{}]", name, field->size());
    RETURN_IF_ERROR(RequireNotNull(text != nullptr, item));
    RETURN_IF_ERROR(SetText(text, item, field->Add()));
  }
  return absl::OkStatus();
}

void AddKinds(abi::KindSet kinds, unsigned limit, RepeatedField<int>* field) {
  for (unsigned kind = 0; kind < limit; ++kind) {
    if (kinds & abi::KindBit(kind)) field->Add(kind);
  }
}

absl::Status SetSelector(const rocprofd_session_options_t& options, v1::Selector& selector) {
  ASSIGN_OR_RETURN(const auto pids, ArrayOf(options.pids, options.pid_count, "pids"));
  selector.mutable_pids()->Assign(pids.begin(), pids.end());
  RETURN_IF_ERROR(AddTexts(options.gpus, options.gpu_count, "gpus", selector.mutable_gpus()));
  return SetText(options.name_regex, "name_regex", selector.mutable_name_regex());
}

absl::Status SetKernelFilter(const rocprofd_session_options_t& options, v1::Trace& trace) {
  ASSIGN_OR_RETURN(const auto bounds,
                   ArrayOf(options.kernel_ranges, 2 * options.kernel_range_count, "kernel_ranges"));
  for (size_t i = 0; i < bounds.size(); i += 2) {
    v1::IterationRange& range = *trace.add_kernel_iterations();
    range.set_first(bounds[i]);
    range.set_last(bounds[i + 1]);
  }
  RETURN_IF_ERROR(SetText(options.kernel_include_regex, "kernel_include_regex",
                          trace.mutable_kernel_include_regex()));
  return SetText(options.kernel_exclude_regex, "kernel_exclude_regex",
                 trace.mutable_kernel_exclude_regex());
}

absl::Status SetTrace(const rocprofd_session_options_t& options, v1::Trace& trace) {
  AddKinds(options.kinds, abi::kMaxKinds, trace.mutable_kinds());
  trace.set_arguments(options.flags & ROCPROFD_SESSION_RECORD_ARGUMENTS);
  RETURN_IF_ERROR(AddTexts(options.operations, options.operation_count, "operations",
                           trace.mutable_operations()));
  RETURN_IF_ERROR(AddTexts(options.excluded_operations, options.excluded_operation_count,
                           "excluded_operations", trace.mutable_excluded_operations()));
  return SetKernelFilter(options, trace);
}

absl::StatusOr<v1::Policy> ToPolicy(uint32_t policy) {
  switch (policy) {
    case ROCPROFD_POLICY_LOSSLESS:
      return v1::POLICY_LOSSLESS;
    case ROCPROFD_POLICY_RING:
      return v1::POLICY_RING;
    case ROCPROFD_POLICY_DISCARD:
      return v1::POLICY_DISCARD;
    default:
      return absl::InvalidArgumentError(fmt::format("there is no policy {}", policy));
  }
}

}  // namespace

absl::StatusOr<v1::StartSessionRequest> ToRequest(const rocprofd_session_options_t& options) {
  RETURN_IF_ERROR(RequireKnownFlags(options.flags, kKnownSessionFlags));
  v1::StartSessionRequest request;
  RETURN_IF_ERROR(SetText(options.request_id, "request_id", request.mutable_request_id()));
  v1::SessionConfig& config = *request.mutable_config();
  RETURN_IF_ERROR(SetSelector(options, *config.mutable_selector()));
  RETURN_IF_ERROR(SetTrace(options, *config.mutable_trace()));
  if (options.delay_ns != 0) config.set_delay_ns(options.delay_ns);
  config.set_duration_ns(options.duration_ns);
  config.set_stop_on_disconnect(true);
  return request;
}

absl::StatusOr<v1::BufferConfig> ToConfig(const rocprofd_buffer_options_t& options) {
  RETURN_IF_ERROR(CheckReserved(options.reserved));
  ASSIGN_OR_RETURN(const v1::Policy policy, ToPolicy(options.policy));
  v1::BufferConfig config;
  // Every subscriber is sent the catalog.
  AddKinds(options.kinds, abi::kMaxEventKinds, config.mutable_kinds());
  config.set_size_bytes(options.capacity_bytes);
  config.set_watermark_bytes(options.watermark_bytes);
  config.set_policy(policy);
  config.set_free_when_delivered(true);
  return config;
}

absl::Status AddCounting(const rocprofd_counter_options_t& options, v1::SessionConfig& config) {
  RETURN_IF_ERROR(RequireKnownFlags(options.flags, kKnownCounterFlags));
  ASSIGN_OR_RETURN(const auto names, ArrayOf(options.names, options.name_count, "names"));
  RETURN_IF_ERROR(CheckReserved(options.reserved));
  v1::Counting counting;
  for (const char* name : names) {
    RETURN_IF_ERROR(RequireNotNull(name != nullptr, "names[]"));
    counting.mutable_request()->add_names(ValidUtf8(name));
  }
  counting.mutable_request()->set_roofline(options.flags & ROCPROFD_COUNTERS_ROOFLINE);
  if (options.flags & ROCPROFD_COUNTERS_DEVICE_MODE) counting.set_mode(v1::Counting::MODE_DEVICE);
  if (options.interval_ns != 0) counting.set_interval_ns(options.interval_ns);
  if (options.serialize_timeout_ns != 0)
    counting.set_serialize_timeout_ns(options.serialize_timeout_ns);
  if (options.turn_length != 0) counting.set_turn_length(options.turn_length);
  counting.set_max_dispatches(options.max_dispatches);
  *config.mutable_trace()->mutable_counting() = std::move(counting);
  if (options.flags & ROCPROFD_COUNTERS_WAIT_FOR_LEASE) config.set_wait_for_lease(true);
  return absl::OkStatus();
}

void KeepDispatchesBeside(v1::Kind kind, v1::SessionConfig& config) {
  const auto names = [](const v1::BufferConfig& buffer, v1::Kind wanted) {
    return std::ranges::count(buffer.kinds(), wanted) != 0;
  };
  if (std::ranges::any_of(config.buffers(), [&](const v1::BufferConfig& buffer) {
        return buffer.kinds().empty() || names(buffer, v1::KIND_KERNEL_DISPATCH);
      })) {
    return;
  }
  for (v1::BufferConfig& buffer : *config.mutable_buffers()) {
    if (names(buffer, kind)) buffer.add_kinds(v1::KIND_KERNEL_DISPATCH);
  }
}

}  // namespace rocprofd::c_api
