#include "capture/demangle.h"

#include <unistd.h>

#include <atomic>
#include <csetjmp>
#include <csignal>
#include <ctime>
#include <memory>

#define HAVE_DECL_BASENAME 1  // Or libiberty declares its own.
#include <libiberty/demangle.h>

#include "rocprofd/abi/kinds.h"

namespace rocprofd::capture {
namespace {

// The demangler's stack grows with its input.
constexpr size_t kMaxSymbolBytes = 8 << 10;

constexpr timespec kMaxCpuTime{.tv_nsec = 10'000'000};

struct Output {
  char text[abi::kMaxNameBytes];
  size_t size;
  sigjmp_buf give_up;
};

constinit std::atomic<bool> g_time_is_limited = false;
// Set while this thread is in the demangler.
constinit thread_local std::atomic<Output*> g_output = nullptr;

// Sends its thread SIGVTALRM when that has used kMaxCpuTime.
class CpuAlarm {
 public:
  CpuAlarm() {
    sigevent event{.sigev_signo = SIGVTALRM, .sigev_notify = SIGEV_THREAD_ID};
    event._sigev_un._tid = gettid();
    exists_ = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) == 0;
  }
  ~CpuAlarm() {
    if (exists_) timer_delete(timer_);
  }

  // It repeats, in case the first signal comes before the demangler has begun.
  bool Start() { return Set({kMaxCpuTime, kMaxCpuTime}); }
  void Stop() { Set({}); }

 private:
  bool Set(itimerspec when) { return exists_ && timer_settime(timer_, 0, &when, nullptr) == 0; }

  timer_t timer_{};
  bool exists_;
};

// A few hundred bytes can expand to terabytes, so __cxa_demangle, which cannot be stopped, will not
// do. This entry point allocates nothing and takes no lock, so it is safe to jump out of anywhere.
bool DemangleInto(const char* symbol, Output& output) {
  auto append = [](const char* piece, size_t size, void* opaque) {
    auto& into = *static_cast<Output*>(opaque);
    if (size > sizeof into.text - into.size) siglongjmp(into.give_up, 1);
    into.size += std::string_view(piece, size).copy(into.text + into.size, size);
  };
  output.size = 0;
  if (sigsetjmp(output.give_up, /*savemask=*/0) != 0) {
    g_output = nullptr;
    return false;
  }
  g_output = &output;
  const int demangled = cplus_demangle_v3_callback(
      symbol, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, append, &output);
  g_output = nullptr;
  return demangled != 0;
}

bool DemangleInTime(const char* symbol, Output& output) {
  if (!g_time_is_limited) return DemangleInto(symbol, output);
  thread_local CpuAlarm alarm;
  const bool demangled = alarm.Start() && DemangleInto(symbol, output);
  alarm.Stop();
  return demangled;
}

}  // namespace

std::string Demangle(std::string_view symbol_untrusted) {
  std::string symbol(symbol_untrusted);
  if (!symbol.starts_with("_Z") || symbol.size() > kMaxSymbolBytes) return symbol;
  thread_local const auto output = std::make_unique_for_overwrite<Output>();
  return DemangleInTime(symbol.c_str(), *output) ? std::string(output->text, output->size) : symbol;
}

void LimitDemanglingTime() {
  struct sigaction action {};
  action.sa_flags = SA_NODEFER | SA_RESTART;  // The jump restores no mask.
  action.sa_handler = [](int) {
    if (Output* output = g_output) siglongjmp(output->give_up, 1);
  };
  sigaction(SIGVTALRM, &action, nullptr);
  g_time_is_limited = true;
}

}  // namespace rocprofd::capture
