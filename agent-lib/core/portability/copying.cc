// The agent's own memcpy() and the like. ThreadSanitizer intercepts the C library's, but cannot see
// the atomics that order the agent's accesses, so it would fail a program for our races. None is
// exported.

#include <cstring>

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

void* memcpy(void* to, const void* from, size_t size) noexcept {
  void* next = to;
  asm volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(size) : : "memory");
  return to;
}

void* memmove(void* to, const void* from, size_t size) noexcept {
  if (to <= from || to >= static_cast<const char*>(from) + size) {
    void* next = to;
    asm volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(size) : : "memory");
    return to;
  }
  // The stores are volatile, or the compiler would turn the loop into a call of this function.
  auto* bytes = static_cast<volatile char*>(to);
  while (size-- != 0) bytes[size] = static_cast<const char*>(from)[size];
  return to;
}

void* memset(void* to, int byte, size_t size) noexcept {
  void* next = to;
  asm volatile("rep stosb" : "+D"(next), "+c"(size) : "a"(byte) : "memory");
  return to;
}

}  // extern "C"
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
