// The agent is preloaded into containers, whose C library may be far older than the one that it was
// built with. The loader refuses to start a program whose preload needs a newer one. So the agent
// has its own of the few functions that it, or the C++ library inside it, would take from a glibc
// after 2.17. None is exported.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>

// NOLINTBEGIN(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
extern "C" {

char __libc_single_threaded = 0;

pid_t gettid() noexcept { return syscall(SYS_gettid); }

int memfd_create(const char* name, unsigned flags) noexcept {
  return syscall(SYS_memfd_create, name, flags);
}

int fstat(int fd, struct stat* about) noexcept {
  return syscall(SYS_newfstatat, fd, "", about, AT_EMPTY_PATH);
}

int stat(const char* path, struct stat* about) noexcept {
  return syscall(SYS_newfstatat, AT_FDCWD, path, about, 0);
}

// The headers of glibc 2.38 and later send calls of strtoul() and fscanf() to these.
unsigned long OldStrtoul(const char* text, char** end, int base) noexcept asm("strtoul");
int OldVfscanf(FILE* file, const char* format, va_list values) asm("__isoc99_vfscanf");

unsigned long __isoc23_strtoul(const char* text, char** end, int base) noexcept {
  return OldStrtoul(text, end, base);
}

int __isoc23_fscanf(FILE* file, const char* format, ...) {
  va_list values;
  va_start(values, format);
  const int count = OldVfscanf(file, format, values);
  va_end(values);
  return count;
}

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
