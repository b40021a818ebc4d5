#include "agent-lib/libraries/next_symbol.h"

#include <dlfcn.h>

#include "agent-lib/libraries/loaded_object.h"

namespace rocprofd::agent {
namespace {

bool IsOurs(void* address) {
  Dl_info theirs, ours;
  return dladdr(address, &theirs) != 0 && dladdr(reinterpret_cast<void*>(&IsOurs), &ours) != 0 &&
         theirs.dli_fbase == ours.dli_fbase;
}

// Looks in the caller's library and in those that it needs.
void* SearchFrom(void* caller, const char* name) {
  Dl_info info;
  void* library =
      dladdr(caller, &info) != 0 ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
  if (library == nullptr) return nullptr;
  void* address = dlsym(library, name);
  dlclose(library);
  return address != nullptr && !IsOurs(address) ? address : nullptr;
}

}  // namespace

void* FindAfterAgent(const char* name) {
  bool has_passed_agent = false;
  void* found = nullptr;
  ForEachObject([&](const dl_phdr_info& info) {
    const LoadedObject object(info);
    if (const Elf64_Sym* symbol = has_passed_agent ? object.FindFunction(name) : nullptr) {
      found = reinterpret_cast<void*>(object.base() + symbol->st_value);
    }
    has_passed_agent |= object.Contains(reinterpret_cast<uintptr_t>(&IsOurs));
    return found == nullptr;
  });
  return found;
}

void* NextSymbol(const char* name, void* caller) {
  void* next = dlsym(RTLD_NEXT, name);
  // Python opens its modules with RTLD_LOCAL. Their calls reach us, but RTLD_NEXT cannot see the
  // libraries that they brought.
  if (next == nullptr) next = SearchFrom(caller, name);
  // A tail call hides its caller.
  if (next == nullptr) next = FindAfterAgent(name);
  dlerror();  // Our failures are not the application's.
  return next;
}

}  // namespace rocprofd::agent
