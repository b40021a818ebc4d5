// What the agent knows of a library whose calls it records. Each is a constant.
#pragma once

#include <span>
#include <string_view>

#include "agent-lib/thread_state.h"

namespace rocprofd::agent {

struct TracedFunction {
  const char* symbol;
  // Has the function's own parameters, and begins by taking g_thread.redirection.
  void* (*probe)();
  uint16_t id = 0;
  int8_t stream_word = -1;
};

// One function of one loaded copy of a library. The thunks in redirections.cc know its layout.
struct Redirection {
  void* probe;
  uintptr_t original;
  const TracedFunction* function;
};

struct TracedLibrary {
  // Whatever defines this function is such a library, under any file name.
  std::string_view telltale;
  std::span<const TracedFunction> functions;
  rocprofd_kind_t kind;
  abi::Unseen if_missed;
};

// A pointer to a function cannot be cast in a constant.
template <auto kProbe>
void* AddressOf() {
  return reinterpret_cast<void*>(kProbe);
}

extern const TracedLibrary kHip;
extern const TracedLibrary kRoctx;

}  // namespace rocprofd::agent
