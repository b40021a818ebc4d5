// The C API of rocprofd, for C99 and C++. Link with -lrocprofd; docs/api.md is the manual.
//
//   connect -> session_create -> buffer_create... -> session_start
//           -> buffer_flush... -> session_stop or session_wait -> session_destroy
//
// Structs. Each begins with its size, and fields are only appended. Zero a struct that you pass in,
// set `size` to its sizeof, and then set what you need: zero always means the default.
//
// Ownership. What you pass in is copied before the call returns, except `user_data`. What a
// callback is given is valid until it returns.
//
// Threads. Set a session up, from its creation until it has started, on one thread at a time. After
// that any thread may use it and its buffers, but nothing may overlap or follow the call that
// destroys a handle. Handles do not survive fork(), and no function is safe in a signal handler.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "rocprofd/records.h"

#ifdef __cplusplus
extern "C" {
#endif

// ---- Errors ----

typedef enum rocprofd_status {
  ROCPROFD_OK = 0,
  ROCPROFD_ERROR_INVALID_ARGUMENT = 1,
  ROCPROFD_ERROR_NOT_FOUND = 2,
  ROCPROFD_ERROR_ALREADY_EXISTS = 3,
  ROCPROFD_ERROR_PERMISSION_DENIED = 4,
  ROCPROFD_ERROR_RESOURCE_EXHAUSTED = 5,
  ROCPROFD_ERROR_FAILED_PRECONDITION = 6,  // The session, process or file is not fit for this.
  ROCPROFD_ERROR_UNSUPPORTED = 7,          // It needs a newer library or daemon.
  ROCPROFD_ERROR_UNAVAILABLE = 8,          // The daemon is absent, has gone or does not answer.
  ROCPROFD_ERROR_DATA_LOSS = 9,
  ROCPROFD_ERROR_IN_CALLBACK = 10,  // It would wait for callbacks, and was called from one.
  ROCPROFD_ERROR_INTERNAL = 11,
} rocprofd_status_t;

// Returns what went wrong in this thread's latest failed call, and why. The text is never null, and
// is valid until the thread's next failure.
const char* rocprofd_last_error(void);

// ---- Records ----

typedef struct rocprofd_record_header {
  size_t size;
  uint32_t kind;  // rocprofd_kind_t. It tells which struct of records.h `record` begins.
  uint32_t pid;   // In the daemon's PID namespace. 0 if the record describes a GPU.
  // A kernel's demangled name, a function, a marker's text, a copy's direction, a counter or a URI.
  // It ends in a NUL, and has the application's bytes, which need not be UTF-8.
  const char* name;
  const rocprofd_record_t* record;
} rocprofd_record_header_t;

// The records of one kind and thread come in the order in which they ended. There is no other
// order.
typedef struct rocprofd_batch {
  size_t size;
  const rocprofd_record_header_t* const* headers;
  size_t count;  // 0 if the only news is a loss.
  // The counts are totals so far. Dropped records never entered the buffer; evicted ones were
  // pushed out of a ring before the callback could have them.
  uint64_t dropped;
  uint64_t evicted;
} rocprofd_batch_t;

typedef void (*rocprofd_batch_callback_t)(const rocprofd_batch_t* batch, void* user_data);

typedef struct rocprofd_argument {
  size_t size;
  const char* name;
  const char* type;   // As the function's header spells it.
  const char* value;  // For people. Pointers and handles are in hexadecimal, and never followed.
  uint64_t raw;       // Sign-extended if the type is signed. For a dim3, x and y.
} rocprofd_argument_t;

typedef void (*rocprofd_argument_callback_t)(const rocprofd_argument_t* argument, void* user_data);

// Visits a call's parameters in order, and then "result" if that is not a status. Visits nothing
// unless `record` is a call that was recorded with its arguments.
rocprofd_status_t rocprofd_record_for_each_argument(const rocprofd_record_t* record,
                                                    rocprofd_argument_callback_t callback,
                                                    void* user_data);

// The next two functions convert between an HSA, HIP or RCCL function's name and its id, which is a
// call's `operation` and the same in every release. They return null and 0 for a function that the
// library does not know.
const char* rocprofd_function_name(uint32_t id);
uint32_t rocprofd_function_id(const char* name);

// What was recorded, and what is missing. Set `size`, and the library fills in the rest. The texts
// are never null, and are valid until this thread next asks for a completeness.
typedef struct rocprofd_completeness {
  size_t size;
  uint32_t ended;      // Until then, the rest can change.
  uint32_t complete;   // Nothing was dropped, no process was missed, and it was not cut short.
  uint64_t produced;   // delivered + dropped
  uint64_t delivered;  // Entered a buffer.
  uint64_t dropped;
  uint64_t evicted;          // Of those delivered. They do not count against `complete`.
  const char* problems;      // A line for each thing that is missing, with its remedy.
  const char* empty_reason;  // Why nothing was delivered, if so.
  const char* deaths;        // A line for each process that was killed, crashed or failed.
  const char* gpu_faults;    // A line for each GPU memory fault or queue error.
} rocprofd_completeness_t;

// ---- Connections ----

typedef struct rocprofd_connection rocprofd_connection_t;

// `host` is as for rocprofctl --host, such as "unix:SOCKET". Null means $ROCPROFD_HOST, or else
// this node's daemon. Any thread may use the connection.
rocprofd_status_t rocprofd_connect(const char* host, rocprofd_connection_t** connection);

// Sessions that were created through the connection carry on. `connection` may be null.
void rocprofd_disconnect(rocprofd_connection_t* connection);

// ---- Sessions ----

typedef struct rocprofd_session rocprofd_session_t;

typedef struct rocprofd_session_options {
  size_t size;

  // Which processes to record. A process must match every field that is set. The default is all of
  // your processes, including those that start later.
  const uint32_t* pids;  // In your PID namespace. The session ends when all of them have.
  size_t pid_count;
  const char* const* gpus;  // Each an index, a gpu_id, a PCI address or a UUID.
  size_t gpu_count;
  const char* name_regex;  // RE2, searched for in the command line.

  // What to record. By default: the kinds that the buffers name and, if one names none, dispatches,
  // copies and markers.
  uint64_t kinds;                 // ROCPROFD_KIND_BIT()s of events.
  const char* const* operations;  // Names of functions, in which * matches anything.
  size_t operation_count;
  uint64_t flags;                    // rocprofd_session_flag_t
  const char* kernel_include_regex;  // RE2, searched for in the mangled and demangled names.
  const char* kernel_exclude_regex;
  // Two numbers for each range: the first and the last of each kernel's dispatches to keep, counted
  // from 1. A last of 0 has no end.
  const uint64_t* kernel_ranges;
  size_t kernel_range_count;

  // When to record.
  uint64_t delay_ns;
  uint64_t duration_ns;  // By default: until it is stopped.

  // While a session that was started with this id exists, a start with the same id and options
  // joins it instead of making another. So a start that got no answer is safe to repeat.
  const char* request_id;

  const char* const* excluded_operations;  // Functions to leave out, named as in `operations`.
  size_t excluded_operation_count;
} rocprofd_session_options_t;

typedef enum rocprofd_session_flag {
  ROCPROFD_SESSION_RECORD_ARGUMENTS = 1 << 0,  // Of HSA and HIP calls.
} rocprofd_session_flag_t;

// Records nothing yet. `options` may be null; the daemon checks them at the start.
rocprofd_status_t rocprofd_session_create(rocprofd_connection_t* connection,
                                          const rocprofd_session_options_t* options,
                                          rocprofd_session_t** session);

// Returns once the chosen processes are recording, or at once if there is a delay. Callbacks may
// begin before that. A session runs once, needs a buffer, and ends if your process does.
rocprofd_status_t rocprofd_session_start(rocprofd_session_t* session);

// Ends the session, and returns once the callbacks have had everything. It may be repeated.
rocprofd_status_t rocprofd_session_stop(rocprofd_session_t* session);

// Works like rocprofd_session_stop(), but waits for the session to end by itself: after its
// duration, with its pids, or because another client stops it.
rocprofd_status_t rocprofd_session_wait(rocprofd_session_t* session);

// Returns the id by which rocprofctl knows the session, or "" until it has started. The text is
// valid as long as the session.
const char* rocprofd_session_id(const rocprofd_session_t* session);

// May be called at any time after the start, also from a callback.
rocprofd_status_t rocprofd_session_get_completeness(rocprofd_session_t* session,
                                                    rocprofd_completeness_t* completeness);

// Destroys its buffers, and removes it from the daemon. The handle is freed whatever the result,
// except ROCPROFD_ERROR_IN_CALLBACK. Null is allowed.
rocprofd_status_t rocprofd_session_destroy(rocprofd_session_t* session);

// ---- Buffers ----

typedef struct rocprofd_buffer rocprofd_buffer_t;

// What a full buffer does. Records leave it when they are sent to the callback, so it fills only if
// that falls behind. The application never waits for it.
typedef enum rocprofd_policy {
  ROCPROFD_POLICY_LOSSLESS = 0,  // Grows into your disk quota, and then ends the session.
  ROCPROFD_POLICY_RING = 1,      // Keeps the newest records.
  ROCPROFD_POLICY_DISCARD = 2,   // Keeps the oldest records.
} rocprofd_policy_t;

typedef struct rocprofd_buffer_options {
  size_t size;
  // ROCPROFD_KIND_BIT()s. Each kind of event goes to one buffer; one buffer may name none, and
  // takes the rest. Any buffer may add kinds of the catalog.
  uint64_t kinds;
  uint64_t capacity_bytes;  // In the daemon, compressed. By default 256 MB.
  // The callback gets a batch when this many bytes of record structs are waiting. By default it
  // gets them as they arrive. A batch of many megabytes comes in parts.
  uint64_t watermark_bytes;
  uint32_t policy;  // rocprofd_policy_t
  uint32_t reserved;
  // Runs on a thread of the buffer's own, so never twice at once. From there, whatever waits for
  // callbacks (stop, wait, flush and destroy, of any session) fails with
  // ROCPROFD_ERROR_IN_CALLBACK.
  rocprofd_batch_callback_t callback;
  void* user_data;
} rocprofd_buffer_options_t;

// Adds a buffer to a session that has not started. The session owns it; `buffer` may be null.
rocprofd_status_t rocprofd_buffer_create(rocprofd_session_t* session,
                                         const rocprofd_buffer_options_t* options,
                                         rocprofd_buffer_t** buffer);

// Returns once the callback has had all that was recorded before this call, whatever the watermark.
// It waits at most 2 s for a process's records; any that are slower come in a later batch.
rocprofd_status_t rocprofd_buffer_flush(rocprofd_buffer_t* buffer);

// Discards what the callback has not had, and stops recording the buffer's kinds. When it returns,
// the callback is not running and never will again. The handle is freed whatever the result, except
// ROCPROFD_ERROR_IN_CALLBACK. Null is allowed.
rocprofd_status_t rocprofd_buffer_destroy(rocprofd_buffer_t* buffer);

// ---- Thread trace ----

// A piece of one shader engine's stream. A stream's pieces come in order, and make an .att file.
typedef struct rocprofd_shader_chunk {
  size_t size;
  uint32_t gpu_id;
  uint32_t shader_engine;
  uint32_t pid;
  uint32_t is_last;
  uint64_t trace_id;     // Counts up from 1 in each process.
  uint64_t dispatch_id;  // 0 in device mode.
  uint64_t offset;
  const void* bytes;
  size_t byte_count;
  const char* kernel_name;  // "" in device mode.
  uint32_t status;          // In the last piece, a rocprofd_trace_status_t.
  uint32_t reserved;
} rocprofd_shader_chunk_t;

typedef void (*rocprofd_shader_data_callback_t)(const rocprofd_shader_chunk_t* chunk,
                                                void* user_data);

// An event of the SQ block. This struct will not grow.
typedef struct rocprofd_trace_counter {
  const char* name;  // Such as "SQ_INSTS_VALU". If it is null, `id` names the event.
  uint32_t id;
  uint32_t simd_mask;  // By default 0xF.
} rocprofd_trace_counter_t;

typedef enum rocprofd_thread_trace_flag {
  // One trace of the whole session, instead of one for each dispatch that the kernel filters keep.
  ROCPROFD_THREAD_TRACE_DEVICE_MODE = 1 << 0,
  ROCPROFD_THREAD_TRACE_SERIALIZE_ALL = 1 << 1,
  ROCPROFD_THREAD_TRACE_WAIT_FOR_LEASE = 1 << 2,
} rocprofd_thread_trace_flag_t;

// docs/thread-trace.md gives the ranges.
typedef struct rocprofd_thread_trace_options {
  size_t size;
  uint64_t flags;               // rocprofd_thread_trace_flag_t
  const uint32_t* target_cu;    // A WGP on RDNA. By default 1.
  uint64_t shader_engine_mask;  // By default 0x1.
  uint64_t buffer_bytes;        // Of VRAM, for all engines together. By default 256 MB.
  uint32_t simd_select;         // A mask on gfx9, by default 0xF. An index on RDNA.
  uint32_t counter_period;
  const rocprofd_trace_counter_t* counters;
  size_t counter_count;
  uint64_t serialize_timeout_ns;  // By default 5 s.
  // The session ends after this many. By default there is no limit if it has a duration, and
  // otherwise it takes one for each chosen iteration.
  uint64_t max_traces;
  rocprofd_shader_data_callback_t callback;  // Runs as a buffer's does.
  void* user_data;
} rocprofd_thread_trace_options_t;

// Adds thread trace to a session that has not started, with a lossless buffer of its own.
rocprofd_status_t rocprofd_session_add_thread_trace(rocprofd_session_t* session,
                                                    const rocprofd_thread_trace_options_t* options);

// ---- Hardware counters ----

typedef enum rocprofd_counter_flag {
  // Counts for whole GPUs over time, instead of for each dispatch that the kernel filters keep.
  ROCPROFD_COUNTERS_DEVICE_MODE = 1 << 0,
  ROCPROFD_COUNTERS_ROOFLINE = 1 << 1,  // Adds the counters that a roofline needs.
  ROCPROFD_COUNTERS_WAIT_FOR_LEASE = 1 << 2,
} rocprofd_counter_flag_t;

typedef struct rocprofd_counter_options {
  size_t size;
  uint64_t flags;  // rocprofd_counter_flag_t
  // As `rocprofctl counters` lists them. A metric stands for the counters that it is made of.
  const char* const* names;
  size_t name_count;
  uint64_t interval_ns;           // In device mode. By default 100 ms.
  uint64_t serialize_timeout_ns;  // By default 5 s.
  uint64_t max_dispatches;        // The session ends after this many. By default there is no limit.
  // If one pass cannot hold the counters, each group has this many dispatches or intervals in a
  // row. By default 1.
  uint32_t turn_length;
  uint32_t reserved;
} rocprofd_counter_options_t;

// Adds counters to a session that has not started. Their records, of ROCPROFD_KIND_DISPATCH_COUNTS
// or ROCPROFD_KIND_DEVICE_COUNTS, go to its buffers like any others.
rocprofd_status_t rocprofd_session_add_counters(rocprofd_session_t* session,
                                                const rocprofd_counter_options_t* options);

// ---- Capture files ----

// Passes the records of a .rocap file to `callback`, on this thread. It needs no daemon. `kinds` is
// ROCPROFD_KIND_BIT()s, or 0 for all events. A file that was cut off is read as far as it goes, and
// is not complete. Either of `callback` and `completeness` may be null.
rocprofd_status_t rocprofd_capture_read(const char* path, uint64_t kinds,
                                        rocprofd_batch_callback_t callback, void* user_data,
                                        rocprofd_completeness_t* completeness);

#ifdef __cplusplus
}
#endif
