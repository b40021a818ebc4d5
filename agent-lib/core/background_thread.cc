#include "agent-lib/core/background_thread.h"

#include <algorithm>
#include <csignal>

namespace rocprofd::agent {
namespace {

// Fortran's users raise `ulimit -s` to gigabytes, and that would be our stack's size too.
constexpr size_t kMaxStackBytes = 4 << 20;

}  // namespace

std::optional<pthread_t> StartBackgroundThread(void* (*run)(void*), void* argument) {
  pthread_attr_t attributes;
  size_t stack_bytes = 0;
  pthread_attr_init(&attributes);
  pthread_attr_getstacksize(&attributes, &stack_bytes);
  pthread_attr_setstacksize(&attributes, std::min(stack_bytes, kMaxStackBytes));
  // A new thread inherits its creator's signal mask.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t thread{};
  // The stack also holds the application's thread-local data, which may not fit in the smaller one.
  const bool has_started = pthread_create(&thread, &attributes, run, argument) == 0 ||
                           pthread_create(&thread, nullptr, run, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  return has_started ? std::optional(thread) : std::nullopt;
}

}  // namespace rocprofd::agent
