#include "agent-lib/preload/next_symbol.h"

#include <dlfcn.h>
#include <link.h>

#include <string>
#include <vector>

#include "agent-lib/log.h"

namespace rocprofd::agent {
namespace {

unsigned long long LibrariesEverLoaded() {
  unsigned long long loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* count) {
        *static_cast<unsigned long long*>(count) = library->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

bool IsOurs(void* address) {
  Dl_info theirs, ours;
  return dladdr(address, &theirs) != 0 && dladdr(reinterpret_cast<void*>(&IsOurs), &ours) != 0 &&
         theirs.dli_fbase == ours.dli_fbase;
}

// Python opens its modules with RTLD_LOCAL. Their calls reach us, but RTLD_NEXT cannot see the
// libraries that they brought.
void* SearchPrivateLibraries(const char* name) {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* all) {
        Guarded(
            [&] { static_cast<std::vector<std::string>*>(all)->emplace_back(library->dlpi_name); });
        return 0;
      },
      &paths);
  for (const std::string& path : paths) {
    void* library = path.empty() ? nullptr : dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
    if (library == nullptr) continue;
    void* address = dlsym(library, name);
    dlclose(library);
    if (address != nullptr && !IsOurs(address)) return address;
  }
  return nullptr;
}

// We keep the address for good, so its library must stay.
void Pin(void* address) {
  Dl_info library;
  if (dladdr(address, &library) != 0) dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

}  // namespace

void* NextSymbol::Search() {
  const unsigned long long loads = LibrariesEverLoaded();
  if (loads == loads_when_absent_) return nullptr;
  void* address = dlsym(RTLD_NEXT, name_);
  if (address == nullptr) address = SearchPrivateLibraries(name_);
  if (address != nullptr) {
    Pin(address);
    address_ = address;
  } else {
    loads_when_absent_ = loads;
  }
  dlerror();  // Our failures are not the application's.
  return address;
}

}  // namespace rocprofd::agent
