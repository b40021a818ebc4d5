#pragma once

namespace rocprofd::agent {

// Takes a cache line from the core that read it last. Without a target that is known to have this
// instruction, the compiler's builtin would fetch a shared copy; older processors ignore it.
inline void PrefetchToWrite(const void* address) {
  asm("prefetchw %0" ::"m"(*static_cast<const char*>(address)));
}

}  // namespace rocprofd::agent
