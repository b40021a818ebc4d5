// A plug-in for module_host. While it is being loaded, and so while the loader's lock is held, it
// waits for a thread that looks at the driver's files through each family of libc's functions.

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <thread>

// What stat and its kin were before glibc 2.33.
extern "C" {
int OldStat(int version, const char* path, struct stat* status);
int OldLstat(int version, const char* path, struct stat* status);
int OldFstatat(int version, int directory, const char* path, struct stat* status, int flags);
}
__asm__(".symver OldStat, __xstat@GLIBC_2.2.5");
__asm__(".symver OldLstat, __lxstat@GLIBC_2.2.5");
__asm__(".symver OldFstatat, __fxstatat@GLIBC_2.4");

namespace {

constexpr char kFolder[] = "/sys/class/kfd/kfd/topology";
constexpr char kFile[] = "/sys/class/kfd/kfd/topology/generation_id";
constexpr int kStatVersion = 1;

void Report(const char* function, bool found) { printf("%s %s\n", function, found ? "ok" : "no"); }

void LookAtFiles() {
  struct stat status;
  std::array<char, BUFSIZ> target;
  Report("access", access(kFile, R_OK) == 0);
  Report("open", close(open("/dev/kfd", O_RDWR)) == 0);
  FILE* file = fopen(kFile, "r");
  Report("fopen", file != nullptr && fclose(file) == 0);
  DIR* folder = opendir(kFolder);
  Report("opendir", folder != nullptr && closedir(folder) == 0);
  Report("readlink", readlink("/sys/class/kfd/kfd", target.data(), target.size()) > 0);
  Report("stat", stat(kFile, &status) == 0);
  Report("__xstat", OldStat(kStatVersion, kFolder, &status) == 0 && S_ISDIR(status.st_mode));
  Report("__lxstat",
         OldLstat(kStatVersion, "/sys/class/kfd/kfd", &status) == 0 && S_ISLNK(status.st_mode));
  Report("__fxstatat",
         OldFstatat(kStatVersion, AT_FDCWD, kFile, &status, 0) == 0 && S_ISREG(status.st_mode));
}

__attribute__((constructor)) void Load() { std::thread(LookAtFiles).join(); }

}  // namespace

extern "C" __attribute__((visibility("default"))) int Finish() { return puts("loaded ok") < 0; }
