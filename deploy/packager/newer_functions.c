// The functions that the product and its libraries use, and that glibc got after 2.28.

// NOLINTBEGIN(bugprone-reserved-identifier)
#define _GNU_SOURCE
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <time.h>
#include <unistd.h>

char __libc_single_threaded = 0;

pid_t gettid(void) { return syscall(SYS_gettid); }

pid_t _Fork(void) { return fork(); }

int close_range(unsigned first, unsigned last, int flags) {
  return syscall(SYS_close_range, first, last, flags);
}

uint32_t arc4random(void) {
  uint32_t value = 0;
  if (TEMP_FAILURE_RETRY(getrandom(&value, sizeof value, 0)) != sizeof value) abort();
  return value;
}

extern const char* const kOldSignalNames[NSIG];
__asm__(".symver kOldSignalNames, sys_sigabbrev@GLIBC_2.3.3");

const char* sigabbrev_np(int number) {
  return number > 0 && number < NSIG ? kOldSignalNames[number] : NULL;
}

// Only the wall clock can be waited for, as in a program that was built for the old glibc.
int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                           const struct timespec* deadline) {
  const long second = 1000000000;
  struct timespec now, wall;
  clock_gettime(clock, &now);
  clock_gettime(CLOCK_REALTIME, &wall);
  // Callers take an early return for a spurious wake-up, so a far deadline need not be converted.
  const int is_far = deadline->tv_sec - now.tv_sec > 60;
  const long ns = wall.tv_nsec + deadline->tv_nsec - now.tv_nsec + second;
  wall.tv_sec += (is_far ? 60 : deadline->tv_sec - now.tv_sec) + ns / second - 1;
  wall.tv_nsec = ns % second;
  const int error = pthread_cond_timedwait(condition, mutex, &wall);
  return error == ETIMEDOUT && is_far ? 0 : error;
}

// This version closes only the descriptors that are open now. That is enough, since the product
// opens every descriptor with O_CLOEXEC.
int posix_spawn_file_actions_addclosefrom_np(posix_spawn_file_actions_t* actions, int from) {
  DIR* descriptors = opendir("/proc/self/fd");
  if (descriptors == NULL) return errno;
  int error = 0;
  for (const struct dirent* entry; error == 0 && (entry = readdir(descriptors)) != NULL;) {
    const int descriptor = atoi(entry->d_name);
    if (descriptor >= from) error = posix_spawn_file_actions_addclose(actions, descriptor);
  }
  closedir(descriptors);
  return error;
}

static struct timespec TimeOf(struct statx_timestamp time) {
  return (struct timespec){time.tv_sec, time.tv_nsec};
}

// This goes through the C library's statx(), so that a preloaded library that redirects paths sees
// the call.
int fstatat(int directory, const char* path, struct stat* about, int flags) {
  struct statx found;
  if (statx(directory, path, flags | AT_NO_AUTOMOUNT, STATX_BASIC_STATS, &found) != 0) return -1;
  *about = (struct stat){.st_dev = makedev(found.stx_dev_major, found.stx_dev_minor),
                         .st_ino = found.stx_ino,
                         .st_nlink = found.stx_nlink,
                         .st_mode = found.stx_mode,
                         .st_uid = found.stx_uid,
                         .st_gid = found.stx_gid,
                         .st_rdev = makedev(found.stx_rdev_major, found.stx_rdev_minor),
                         .st_size = found.stx_size,
                         .st_blksize = found.stx_blksize,
                         .st_blocks = found.stx_blocks,
                         .st_atim = TimeOf(found.stx_atime),
                         .st_mtim = TimeOf(found.stx_mtime),
                         .st_ctim = TimeOf(found.stx_ctime)};
  return 0;
}

int stat(const char* path, struct stat* about) { return fstatat(AT_FDCWD, path, about, 0); }

int lstat(const char* path, struct stat* about) {
  return fstatat(AT_FDCWD, path, about, AT_SYMLINK_NOFOLLOW);
}

int fstat(int descriptor, struct stat* about) { return syscall(SYS_fstat, descriptor, about); }

// The structures are the same on x86-64.
__asm__(
    ".globl stat64, lstat64, fstat64, fstatat64\n"
    ".set stat64, stat; .set lstat64, lstat; .set fstat64, fstat; .set fstatat64, fstatat");

typedef void Constructor(int count, char** arguments, char** environment);

// The program is the first object.
static int FindProgram(struct dl_phdr_info* object, size_t size, void* program) {
  (void)size;
  *(struct dl_phdr_info*)program = *object;
  return 1;
}

// Before glibc 2.34 a program had to run its own constructors.
static void RunConstructors(int count, char** arguments, char** environment) {
  struct dl_phdr_info program;
  dl_iterate_phdr(FindProgram, &program);
  ElfW(Addr) values[DT_NUM] = {0};
  for (int i = 0; i < program.dlpi_phnum; ++i) {
    if (program.dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
    const ElfW(Dyn)* entry = (const void*)(program.dlpi_addr + program.dlpi_phdr[i].p_vaddr);
    for (; entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag < DT_NUM) values[entry->d_tag] = entry->d_un.d_ptr;
    }
  }
  if (values[DT_INIT] != 0) {
    ((Constructor*)(program.dlpi_addr + values[DT_INIT]))(count, arguments, environment);
  }
  Constructor** constructors = (Constructor**)(program.dlpi_addr + values[DT_INIT_ARRAY]);
  for (size_t i = 0; i < values[DT_INIT_ARRAYSZ] / sizeof *constructors; ++i) {
    constructors[i](count, arguments, environment);
  }
}

int OldStartMain(void* main, int count, char** arguments, Constructor* start, void* finish,
                 void* finish_loader, void* stack_end);
__asm__(".symver OldStartMain, __libc_start_main@GLIBC_2.2.5");

int __libc_start_main(void* main, int count, char** arguments, Constructor* start, void* finish,
                      void* finish_loader, void* stack_end) {
  return OldStartMain(main, count, arguments, start != NULL ? start : RunConstructors, finish,
                      finish_loader, stack_end);
}
// NOLINTEND(bugprone-reserved-identifier)
