// One LTTng-UST event with the fields of a traced call. LTTng supplies the end time, and reads this
// file several times.

#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER benchmark
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "benchmarks/programs/lttng_event.h"

#if !defined(BENCHMARKS_LTTNG_EVENT_H_) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define BENCHMARKS_LTTNG_EVENT_H_

#include <lttng/tracepoint.h>

// clang-format off
LTTNG_UST_TRACEPOINT_EVENT(benchmark, call,
  LTTNG_UST_TP_ARGS(uint64_t, start, uint64_t, id, uint32_t, thread, uint16_t, status),
  LTTNG_UST_TP_FIELDS(
    lttng_ust_field_integer(uint64_t, start, start)
    lttng_ust_field_integer(uint64_t, id, id)
    lttng_ust_field_integer(uint32_t, thread, thread)
    lttng_ust_field_integer(uint16_t, operation, 1)
    lttng_ust_field_integer(uint16_t, status, status)))
// clang-format on

#endif

#include <lttng/tracepoint-event.h>
