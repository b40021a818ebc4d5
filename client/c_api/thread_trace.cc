#include "client/c_api/thread_trace.h"

#include <span>

#include "base/text.h"
#include "client/c_api/boundary.h"
#include "client/c_api/options.h"
#include "rocprofd/abi/kinds.h"

namespace rocprofd::c_api {
namespace {

constexpr uint64_t kKnownFlags = ROCPROFD_THREAD_TRACE_DEVICE_MODE |
                                 ROCPROFD_THREAD_TRACE_SERIALIZE_ALL |
                                 ROCPROFD_THREAD_TRACE_WAIT_FOR_LEASE;

v1::ThreadTrace SettingsOf(const rocprofd_thread_trace_options_t& options) {
  v1::ThreadTrace settings;
  if (options.flags & ROCPROFD_THREAD_TRACE_DEVICE_MODE)
    settings.set_mode(v1::ThreadTrace::MODE_DEVICE);
  if (options.target_cu != nullptr) settings.set_target_cu(*options.target_cu);
  if (options.shader_engine_mask != 0) settings.set_shader_engine_mask(options.shader_engine_mask);
  if (options.buffer_bytes != 0) settings.set_buffer_bytes(options.buffer_bytes);
  if (options.simd_select != 0) settings.set_simd_select(options.simd_select);
  if (options.serialize_timeout_ns != 0)
    settings.set_serialize_timeout_ns(options.serialize_timeout_ns);
  settings.set_serialize_all(options.flags & ROCPROFD_THREAD_TRACE_SERIALIZE_ALL);
  settings.set_max_traces(options.max_traces);
  settings.set_counter_period(options.counter_period);
  for (const rocprofd_trace_counter_t& given : std::span(options.counters, options.counter_count)) {
    v1::ThreadTrace::Counter& counter = *settings.add_counters();
    given.name != nullptr ? counter.set_name(ValidUtf8(given.name)) : counter.set_id(given.id);
    if (given.simd_mask != 0) counter.set_simd_mask(given.simd_mask);
  }
  return settings;
}

}  // namespace

absl::StatusOr<ThreadTrace> ThreadTrace::From(const rocprofd_thread_trace_options_t& options) {
  RETURN_IF_ERROR(RequireNotNull(options.callback != nullptr, "callback"));
  RETURN_IF_ERROR(
      RequireNotNull(options.counters != nullptr || options.counter_count == 0, "counters"));
  RETURN_IF_ERROR(RequireKnownFlags(options.flags, kKnownFlags));
  ThreadTrace trace;
  trace.settings_ = SettingsOf(options);
  trace.waits_for_lease_ = options.flags & ROCPROFD_THREAD_TRACE_WAIT_FOR_LEASE;
  trace.callback_ = options.callback;
  trace.user_data_ = options.user_data;
  return trace;
}

rocprofd_buffer_options_t ThreadTrace::BufferOptions() {
  return {.size = sizeof(rocprofd_buffer_options_t),
          .kinds = abi::KindBit(ROCPROFD_KIND_SHADER_DATA),
          .callback = OnBatch,
          .user_data = this};
}

void ThreadTrace::AddTo(v1::SessionConfig& config) const {
  *config.mutable_trace()->mutable_thread_trace() = settings_;
  if (waits_for_lease_) config.set_wait_for_lease(true);
  KeepDispatchesBeside(v1::KIND_SHADER_DATA, config);
}

void ThreadTrace::OnBatch(const rocprofd_batch_t* batch, void* self) {
  const auto& trace = *static_cast<const ThreadTrace*>(self);
  for (const rocprofd_record_header_t* header : std::span(batch->headers, batch->count)) {
    if (header->kind != ROCPROFD_KIND_SHADER_DATA) continue;
    const auto& data = abi::As<rocprofd_shader_data_t>(*header->record);
    const rocprofd_shader_chunk_t chunk{.size = sizeof chunk,
                                        .gpu_id = data.gpu_id,
                                        .shader_engine = data.shader_engine,
                                        .pid = header->pid,
                                        .is_last = data.is_last,
                                        .trace_id = data.trace_id,
                                        .dispatch_id = data.dispatch_id,
                                        .offset = data.offset,
                                        .bytes = rocprofd_record_data(&data.record),
                                        .byte_count = data.record.data_size,
                                        .kernel_name = header->name,
                                        .status = data.record.status};
    trace.callback_(&chunk, trace.user_data_);
  }
}

}  // namespace rocprofd::c_api
