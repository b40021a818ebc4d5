// How the virtual GPU ends a process, from any thread.
#pragma once

namespace rocprofd::vgpu {

// Prints the reason and aborts: for what a real device would refuse, and for what this one cannot
// do. Carrying on would let a test pass that hardware would fail.
[[noreturn]] void Fault(const char* format, ...) __attribute__((format(printf, 1, 2)));

}  // namespace rocprofd::vgpu
