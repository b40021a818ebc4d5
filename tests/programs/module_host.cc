// module_host LIBRARY FUNCTION: calls a function of a library that it opens with RTLD_LOCAL, and
// exits with its result.

#include <dlfcn.h>

#include <cstdio>

int main(int argc, char** argv) {
  void* library = argc == 3 ? dlopen(argv[1], RTLD_LAZY | RTLD_LOCAL) : nullptr;
  void* function = library != nullptr ? dlsym(library, argv[2]) : nullptr;
  if (function == nullptr) {
    fprintf(stderr, "%s\n", argc == 3 ? dlerror() : "usage: module_host LIBRARY FUNCTION");
    return 1;
  }
  return reinterpret_cast<int (*)()>(function)();
}
