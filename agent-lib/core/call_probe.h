// Records one call of a listed function, whose parameters are taken as plain words.
//
// Nothing here has a destructor to run. An exception thrown by an application's callback, or a
// thread's cancellation, must unwind through these frames without meeting our private C++ runtime.
#pragma once

#include <cstdint>

#include "agent-lib/core/process_state.h"
#include "agent-lib/core/thread_state.h"
#include "rocprofd/abi/functions.h"

namespace rocprofd::agent {

using Word = uint64_t;

// Turns an index sequence into a list of parameters.
template <size_t>
using WordAt = Word;

// What a record says of its function.
struct Call {
  uint16_t id;
  uint16_t kind;
  bool returns_status;
};

constexpr Call CallOf(const abi::Function& function) {
  return {function.id, static_cast<uint16_t>(function.kind()), function.returns_status()};
}

[[gnu::always_inline]] inline void DescribeCall(Call call, uint64_t correlation_id, uint64_t start,
                                                uint64_t end, Word result, uint32_t thread_id,
                                                rocprofd_record_t& record) {
  record.size = sizeof record;
  record.kind = call.kind;
  record.data_size = 0;
  record.thread_id = thread_id;
  record.operation = call.id;
  record.status = call.returns_status ? result : 0;
  record.start_ns = start;
  record.end_ns = end;
  record.correlation_id = correlation_id;
}

// This is a function of its own, so that the common path keeps everything in registers.
template <typename... Words>
[[gnu::noinline]] void RecordCallSlowly(Call call, CallMode mode, uint64_t correlation_id,
                                        uint64_t start, uint64_t end, Word result,
                                        Words... arguments) {
  const Word words[] = {arguments..., result};
  rocprofd_record_t record;
  DescribeCall(call, correlation_id, start, end, result, ThreadId(), record);
  if (mode == CallMode::kWithArguments) record.data_size = sizeof words;
  WriteOrDrop(record, words);
}

template <typename... Words>
[[gnu::always_inline]] inline void RecordCall(Call call, CallMode mode, uint64_t correlation_id,
                                              uint64_t start, Word result, Words... arguments) {
  const uint64_t end = g_probes.Now();
  const bool is_common = mode != CallMode::kWithArguments && g_thread.thread_id != 0;
  if (auto* record = is_common ? BeginRecord<rocprofd_record_t>() : nullptr) [[likely]] {
    DescribeCall(call, correlation_id, start, end, result, g_thread.thread_id, *record);
    return EndRecord(record);
  }
  RecordCallSlowly(call, mode, correlation_id, start, end, result, arguments...);
}

}  // namespace rocprofd::agent
