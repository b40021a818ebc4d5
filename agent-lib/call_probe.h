// Records one call of a listed function, whose parameters are taken as plain words.
//
// Nothing here has a destructor to run. An exception thrown by an application's callback, or a
// thread's cancellation, must unwind through these frames without meeting our private C++ runtime.
#pragma once

#include <cstdint>

#include "agent-lib/process_state.h"
#include "agent-lib/thread_state.h"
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

template <typename... Words>
[[gnu::always_inline]] inline void RecordCall(Call call, CallMode mode, uint64_t correlation_id,
                                              uint64_t start, Word result, Words... arguments) {
  const uint64_t end = g_probes.Now();
  const rocprofd_record_t record{.size = sizeof record,
                                 .kind = call.kind,
                                 .thread_id = ThreadId(),
                                 .operation = call.id,
                                 .status = static_cast<uint16_t>(call.returns_status ? result : 0),
                                 .start_ns = start,
                                 .end_ns = end,
                                 .correlation_id = correlation_id};
  if (mode == CallMode::kWithArguments) [[unlikely]] {
    const Word words[] = {arguments..., result};
    rocprofd_record_t with_words = record;
    with_words.data_size = sizeof words;
    WriteOrDrop(with_words, words);
  } else {
    Emit(record);
  }
}

}  // namespace rocprofd::agent
