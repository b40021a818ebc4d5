// The agent is preloaded into containers, whose C library may be far older than the one that it was
// built with. The loader refuses to start a program whose preload needs a newer one. So the agent
// has its own of the few functions that it, or the C++ library inside it, would take from a glibc
// after 2.17. None is exported.

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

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

}  // extern "C"
// NOLINTEND(bugprone-reserved-identifier,readability-inconsistent-declaration-parameter-name)
