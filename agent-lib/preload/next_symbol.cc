#include "agent-lib/preload/next_symbol.h"

#include <dlfcn.h>
#include <link.h>

#include <new>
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

// Looks in a loaded library and in those that it needs.
void* SearchFrom(const char* path, const char* name) {
  void* library = *path != '\0' ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (library == nullptr) return nullptr;
  void* address = dlsym(library, name);
  dlclose(library);
  return address != nullptr && !IsOurs(address) ? address : nullptr;
}

void* SearchAllLibraries(const char* name) {
  std::vector<std::string> paths;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t, void* all) {
        Guarded(
            [&] { static_cast<std::vector<std::string>*>(all)->emplace_back(library->dlpi_name); });
        return 0;
      },
      &paths);
  for (const std::string& path : paths) {
    if (void* address = SearchFrom(path.c_str(), name)) return address;
  }
  return nullptr;
}

// We keep the address for good, so its library must stay.
void Pin(void* address) {
  Dl_info library;
  if (dladdr(address, &library) != 0) dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
}

}  // namespace

void* NextSymbol::Search(void* caller) {
  const unsigned long long loads = LibrariesEverLoaded();
  if (loads == loads_when_absent_) return nullptr;
  Binding found{0, UINTPTR_MAX, dlsym(RTLD_NEXT, name_)};
  // Python opens its modules with RTLD_LOCAL. Their calls reach us, but RTLD_NEXT cannot see the
  // libraries that they brought.
  if (found.definition == nullptr) {
    found.begin = reinterpret_cast<uintptr_t>(caller);
    found.end = found.begin + 1;
    if (dl_find_object library; _dl_find_object(caller, &library) == 0) {
      found = {reinterpret_cast<uintptr_t>(library.dlfo_map_start),
               reinterpret_cast<uintptr_t>(library.dlfo_map_end),
               SearchFrom(library.dlfo_link_map->l_name, name_)};
    }
  }
  // A tail call hides its caller.
  if (found.definition == nullptr) found.definition = SearchAllLibraries(name_);

  if (found.definition == nullptr) {
    loads_when_absent_ = loads;
  } else if (auto* binding = new (std::nothrow) Binding(found)) {
    Pin(found.definition);
    while (!bindings_.compare_exchange_weak(binding->next, binding)) {
    }
  }
  dlerror();  // Our failures are not the application's.
  return found.definition;
}

}  // namespace rocprofd::agent
