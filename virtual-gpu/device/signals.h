// How the device changes an HSA signal and wakes the threads that wait for it. These functions run
// on the engine's thread.
#pragma once

#include <hsa/amd_hsa_signal.h>

#include <cstdint>

#include "virtual-gpu/device/address_space.h"
#include "virtual-gpu/device/event_table.h"

namespace rocprofd::vgpu {

void StoreSignal(amd_signal_t& signal, int64_t value, const GpuMemory& memory, EventTable& events);
void DecrementSignal(amd_signal_t& signal, const GpuMemory& memory, EventTable& events);

}  // namespace rocprofd::vgpu
