// Plays the PCI BAR of a GPU's registers by trapping each access.
#pragma once

#include <cstddef>

#include "virtual-gpu/waves/wave_registers.h"

namespace rocprofd::vgpu {

// Returns memory whose 32-bit loads and stores read and write `registers`, or MAP_FAILED. One
// thread at a time may use it, and that may not block SIGSEGV or SIGTRAP.
void* MapTrappedBar(WaveRegisters& registers, size_t size);

}  // namespace rocprofd::vgpu
