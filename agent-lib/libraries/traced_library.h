// What the agent knows of a library whose calls it records. Each is a constant.
#pragma once

#include <bit>
#include <span>
#include <string_view>

#include "agent-lib/core/thread_state.h"

namespace rocprofd::agent {

struct TracedFunction {
  const char* symbol;
  // Takes a RedirectionArgument, and then the function's own parameters.
  void* (*probe)();
  uint16_t id = 0;
  int8_t stream_word = -1;
  int8_t arguments_word = -1;          // Of the kernel that it launches.
  bool has_stream_per_thread = false;  // Whether its null stream means hipStreamPerThread.
};

// One function of one loaded copy of a library. The thunks in redirections.cc know its layout.
struct Redirection {
  bool IsInItsLibrary(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - library_begin < library_end - library_begin;
  }

  void* probe;
  uintptr_t original;
  const TracedFunction* function;
  uintptr_t library_begin;
  uintptr_t library_end;
};

// How a thunk tells the probe which function was called. No traced function has a real-valued
// parameter, so this travels in a register that is free, and the others stay where they are.
struct RedirectionArgument {
  const Redirection& get() const { return *std::bit_cast<const Redirection*>(bits); }

  double bits;
};

// The linker defines these two symbols at the agent's start and end.
extern "C" [[gnu::visibility("hidden")]] const char __ehdr_start[], _end[];  // NOLINT

// Whether a call that returns to `caller` is the library's own doing, and not the application's.
// `outer` is the call that the thread is inside. It may be stale, after an exception or a
// longjmp().
inline bool IsNested(const Redirection* outer, const void* caller) {
  // A tail call returns to our probe.
  return outer != nullptr &&
         (outer->IsInItsLibrary(caller) || (caller >= __ehdr_start && caller < _end));
}

inline bool IsInRccl(const void* address) {
  const Redirection* rccl = g_process.rccl.library.load(std::memory_order_acquire);
  return rccl != nullptr && rccl->IsInItsLibrary(address);
}

struct TracedLibrary {
  // Whatever defines this function is such a library, under any file name.
  std::string_view identifying_symbol;
  std::span<const TracedFunction> functions;
  abi::KindSet kinds = 0;  // Of the records that its probes make.
  abi::Unseen if_missed = {};
};

// A pointer to a function cannot be cast in a constant.
template <auto kProbe>
void* AddressOf() {
  return reinterpret_cast<void*>(kProbe);
}

extern const TracedLibrary kHip;
extern const TracedLibrary kHsa;
extern const TracedLibrary kRccl;
extern const TracedLibrary kRoctx;

}  // namespace rocprofd::agent
