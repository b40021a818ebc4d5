// Records one call of a listed function, whose parameters are taken as plain words.
//
// Nothing here has a destructor to run. An exception thrown by an application's callback, or a
// thread's cancellation, must unwind through these frames without meeting our private C++ runtime.
#pragma once

#include <cstdint>

#include "agent-lib/probes.h"
#include "agent-lib/thread_state.h"
#include "rocprofd/abi/functions.h"

namespace rocprofd::agent {

using Word = uint64_t;

// Turns an index sequence into a list of parameters.
template <size_t>
using WordAt = Word;

template <uint16_t kId>
inline constexpr abi::Function kFunction = *abi::FindFunction(kId);

template <uint16_t kId>
using WordsOf = std::make_index_sequence<kFunction<kId>.words()>;

template <uint16_t kId, typename... Words>
[[gnu::always_inline]] inline void RecordCall(CallMode mode, uint64_t correlation_id,
                                              uint64_t start, Word result, Words... arguments) {
  constexpr uint16_t kKind = kFunction<kId>.kind();
  constexpr bool kReturnsStatus = kFunction<kId>.returns_status();
  const uint64_t end = g_probes.Now();
  const rocprofd_record_t record{.size = sizeof record,
                                 .kind = kKind,
                                 .thread_id = ThreadId(),
                                 .operation = kId,
                                 .status = static_cast<uint16_t>(kReturnsStatus ? result : 0),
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
