#include "client/c_api/counting.h"

#include <span>

#include "base/text.h"
#include "client/c_api/boundary.h"

namespace rocprofd::c_api {

absl::Status AddCounting(const rocprofd_counter_options_t& options, v1::SessionConfig& config) {
  RETURN_IF_ERROR(RequireKnownFlags(options.flags, ROCPROFD_COUNTERS_DEVICE_MODE |
                                                       ROCPROFD_COUNTERS_ROOFLINE |
                                                       ROCPROFD_COUNTERS_WAIT_FOR_LEASE));
  RETURN_IF_ERROR(RequireNotNull(options.names != nullptr || options.name_count == 0, "names"));
  if (options.reserved != 0) return absl::InvalidArgumentError("`reserved` is not 0");
  v1::Counting counting;
  for (const char* name : std::span(options.names, options.name_count)) {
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

}  // namespace rocprofd::c_api
