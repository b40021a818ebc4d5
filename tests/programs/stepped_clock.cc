// A preload that steps the wall clock of one program, by the seconds in the file that
// STEPPED_CLOCK_FILE names at the time. Its libraries keep the true time, since they hand deadlines
// to the kernel, whose clock has not moved.

#include <dlfcn.h>
#include <sys/auxv.h>

#include <cstdio>
#include <cstdlib>
#include <ctime>

namespace {

bool IsInProgram(const void* address) {
  Dl_info caller, program;
  return dladdr(address, &caller) != 0 &&
         dladdr(reinterpret_cast<void*>(getauxval(AT_ENTRY)), &program) != 0 &&
         caller.dli_fbase == program.dli_fbase;
}

time_t Step() {
  time_t seconds = 0;
  if (FILE* file = fopen(getenv("STEPPED_CLOCK_FILE"), "re")) {
    if (fscanf(file, "%ld", &seconds) != 1) seconds = 0;
    fclose(file);
  }
  return seconds;
}

}  // namespace

extern "C" int clock_gettime(clockid_t clock, timespec* now) noexcept {
  static const auto next = reinterpret_cast<decltype(&clock_gettime)>(dlsym(RTLD_NEXT, __func__));
  const int result = next(clock, now);
  if (clock == CLOCK_REALTIME && IsInProgram(__builtin_return_address(0))) now->tv_sec += Step();
  return result;
}
