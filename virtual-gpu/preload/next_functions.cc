#include "virtual-gpu/preload/next_functions.h"

#include <dlfcn.h>

#include <array>
#include <atomic>
#include <cstddef>

namespace rocprofd::vgpu {
namespace {

#define VGPU_QUOTE(name) #name,
constexpr std::array kNames = {VGPU_NEXT_FUNCTIONS(VGPU_QUOTE)};
#undef VGPU_QUOTE

constinit std::array<std::atomic<void*>, kNames.size()> g_addresses = {};

// It has no guard, which would be one more lock to wait for. Threads that race store the same
// addresses.
__attribute__((constructor)) void LookUpAll() {
  for (size_t i = 0; i < kNames.size(); ++i) g_addresses[i] = dlsym(RTLD_NEXT, kNames[i]);
}

}  // namespace

void* AddressOf(NextFunction function) {
  const std::atomic<void*>& address = g_addresses[static_cast<size_t>(function)];
  if (!address) LookUpAll();
  return address;
}

}  // namespace rocprofd::vgpu
