// An aqlprofile that prints, and then ends the process in the way that RUDE_AQLPROFILE names. The
// real one does so on machines that the virtual GPU does not model. Its destructors abort too.

#undef NDEBUG

#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <string_view>

namespace {

bool IsAsked(std::string_view way) {
  const char* asked = std::getenv("RUDE_AQLPROFILE");
  return asked != nullptr && way == asked;
}

void Complain() {
  std::cout << "on cout " << 1 << '\n' << std::flush;
  std::cerr << "on cerr\n";
  std::puts("by puts");
  std::fprintf(stderr, "by fprintf: %s\n", std::getenv("RUDE_AQLPROFILE"));
  std::printf("no pool on agent %d\n", 3);
}

struct Global {
  Global() {
    if (!IsAsked("constructor")) return;
    Complain();
    std::abort();
  }
  ~Global() { std::abort(); }
} g_global;

[[gnu::destructor]] void AtUnload() { std::abort(); }

}  // namespace

extern "C" {

int aqlprofile_att_create_packets() {
  Complain();
  if (IsAsked("exit")) std::exit(1);
  if (IsAsked("terminate")) std::terminate();
  assert(!IsAsked("assert"));
  std::abort();
}

void aqlprofile_att_codeobj_marker() {}
void aqlprofile_att_iterate_data() {}
void aqlprofile_att_delete_packets() {}

}  // extern "C"
