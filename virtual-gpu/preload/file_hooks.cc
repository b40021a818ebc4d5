// Replaces the libc functions that take a path, so that they see the node's /sys and /dev.

#undef _FORTIFY_SOURCE  // It defines some of these functions inline.

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstdarg>
#include <cstdio>

#include "virtual-gpu/preload/hooks.h"
#include "virtual-gpu/preload/next_functions.h"
#include "virtual-gpu/preload/redirected_path.h"

namespace {

using rocprofd::vgpu::RedirectedPath;

RedirectedPath ToOpen(const char* path) { return {path, RedirectedPath::Use::kOpen}; }
RedirectedPath ToInspect(const char* path) { return {path, RedirectedPath::Use::kInspect}; }

bool TakesMode(int flags) { return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE; }

}  // namespace

// The body of a hook: calls the function that `name` replaces.
#define RETURN_NEXT(name, ...) return VGPU_NEXT(name)(__VA_ARGS__)

// Passes on a variadic open, whose last named parameter is `flags`.
#define RETURN_NEXT_OPEN(name, ...)                                     \
  va_list arguments;                                                    \
  va_start(arguments, flags);                                           \
  const mode_t mode = TakesMode(flags) ? va_arg(arguments, mode_t) : 0; \
  va_end(arguments);                                                    \
  RETURN_NEXT(name, __VA_ARGS__, flags, mode)

VGPU_HOOK int open(const char* path, int flags, ...) {
  RETURN_NEXT_OPEN(open, ToOpen(path).c_str());
}
VGPU_HOOK int open64(const char* path, int flags, ...) {
  RETURN_NEXT_OPEN(open64, ToOpen(path).c_str());
}
VGPU_HOOK int openat(int directory, const char* path, int flags, ...) {
  RETURN_NEXT_OPEN(openat, directory, ToOpen(path).c_str());
}
VGPU_HOOK int openat64(int directory, const char* path, int flags, ...) {
  RETURN_NEXT_OPEN(openat64, directory, ToOpen(path).c_str());
}

// Programs built with _FORTIFY_SOURCE call these instead.
// NOLINTBEGIN(bugprone-reserved-identifier)
VGPU_HOOK int __open_2(const char* path, int flags) { return open(path, flags); }
VGPU_HOOK int __open64_2(const char* path, int flags) { return open64(path, flags); }
VGPU_HOOK int __openat_2(int directory, const char* path, int flags) {
  return openat(directory, path, flags);
}
VGPU_HOOK int __openat64_2(int directory, const char* path, int flags) {
  return openat64(directory, path, flags);
}
// NOLINTEND(bugprone-reserved-identifier)

VGPU_HOOK FILE* fopen(const char* path, const char* mode) {
  RETURN_NEXT(fopen, ToOpen(path).c_str(), mode);
}
VGPU_HOOK FILE* fopen64(const char* path, const char* mode) {
  RETURN_NEXT(fopen64, ToOpen(path).c_str(), mode);
}
VGPU_HOOK DIR* opendir(const char* path) { RETURN_NEXT(opendir, ToInspect(path).c_str()); }
VGPU_HOOK int scandir(const char* path, dirent*** entries, int (*keep)(const dirent*),
                      int (*compare)(const dirent**, const dirent**)) {
  RETURN_NEXT(scandir, ToInspect(path).c_str(), entries, keep, compare);
}
VGPU_HOOK int scandir64(const char* path, dirent64*** entries, int (*keep)(const dirent64*),
                        int (*compare)(const dirent64**, const dirent64**)) {
  RETURN_NEXT(scandir64, ToInspect(path).c_str(), entries, keep, compare);
}

VGPU_HOOK int stat(const char* path, struct stat* status) noexcept {
  RETURN_NEXT(stat, ToInspect(path).c_str(), status);
}
VGPU_HOOK int stat64(const char* path, struct stat64* status) noexcept {
  RETURN_NEXT(stat64, ToInspect(path).c_str(), status);
}
VGPU_HOOK int lstat(const char* path, struct stat* status) noexcept {
  RETURN_NEXT(lstat, ToInspect(path).c_str(), status);
}
VGPU_HOOK int lstat64(const char* path, struct stat64* status) noexcept {
  RETURN_NEXT(lstat64, ToInspect(path).c_str(), status);
}
VGPU_HOOK int fstatat(int directory, const char* path, struct stat* status, int flags) noexcept {
  RETURN_NEXT(fstatat, directory, ToInspect(path).c_str(), status, flags);
}
VGPU_HOOK int fstatat64(int directory, const char* path, struct stat64* status,
                        int flags) noexcept {
  RETURN_NEXT(fstatat64, directory, ToInspect(path).c_str(), status, flags);
}
VGPU_HOOK int statx(int directory, const char* path, int flags, unsigned mask,
                    struct statx* status) noexcept {
  RETURN_NEXT(statx, directory, ToInspect(path).c_str(), flags, mask, status);
}

// Programs built against a glibc before 2.33, as AMD's releases are, call these instead. On x86-64
// the structure has only one version.
// NOLINTBEGIN(bugprone-reserved-identifier)
VGPU_HOOK int __xstat(int, const char* path, struct stat* status) {
  RETURN_NEXT(stat, ToInspect(path).c_str(), status);
}
VGPU_HOOK int __xstat64(int, const char* path, struct stat64* status) {
  RETURN_NEXT(stat64, ToInspect(path).c_str(), status);
}
VGPU_HOOK int __lxstat(int, const char* path, struct stat* status) {
  RETURN_NEXT(lstat, ToInspect(path).c_str(), status);
}
VGPU_HOOK int __lxstat64(int, const char* path, struct stat64* status) {
  RETURN_NEXT(lstat64, ToInspect(path).c_str(), status);
}
VGPU_HOOK int __fxstatat(int, int directory, const char* path, struct stat* status, int flags) {
  RETURN_NEXT(fstatat, directory, ToInspect(path).c_str(), status, flags);
}
VGPU_HOOK int __fxstatat64(int, int directory, const char* path, struct stat64* status, int flags) {
  RETURN_NEXT(fstatat64, directory, ToInspect(path).c_str(), status, flags);
}
// NOLINTEND(bugprone-reserved-identifier)

VGPU_HOOK int access(const char* path, int mode) noexcept {
  RETURN_NEXT(access, ToInspect(path).c_str(), mode);
}
VGPU_HOOK int eaccess(const char* path, int mode) noexcept {
  RETURN_NEXT(eaccess, ToInspect(path).c_str(), mode);
}
VGPU_HOOK int euidaccess(const char* path, int mode) noexcept {
  RETURN_NEXT(euidaccess, ToInspect(path).c_str(), mode);
}
VGPU_HOOK int faccessat(int directory, const char* path, int mode, int flags) noexcept {
  RETURN_NEXT(faccessat, directory, ToInspect(path).c_str(), mode, flags);
}

VGPU_HOOK ssize_t readlink(const char* path, char* target, size_t size) noexcept {
  RETURN_NEXT(readlink, ToInspect(path).c_str(), target, size);
}
VGPU_HOOK ssize_t getxattr(const char* path, const char* name, void* value, size_t size) noexcept {
  RETURN_NEXT(getxattr, ToInspect(path).c_str(), name, value, size);
}
VGPU_HOOK ssize_t lgetxattr(const char* path, const char* name, void* value, size_t size) noexcept {
  RETURN_NEXT(lgetxattr, ToInspect(path).c_str(), name, value, size);
}
