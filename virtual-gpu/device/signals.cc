#include "virtual-gpu/device/signals.h"

namespace rocprofd::vgpu {
namespace {

template <typename Change>
void ChangeAndInterrupt(const amd_signal_t& signal, const GpuMemory& memory, EventTable& events,
                        Change change) {
  // The mailbox is read first: the owner may destroy the signal as soon as its value changes.
  const uint64_t mailbox = signal.event_mailbox_ptr;
  const uint32_t event_id = signal.event_id;
  change();
  if (mailbox == 0) return;
  memory.AtomicAt<uint64_t>(mailbox, "a signal's mailbox") = event_id;
  events.Set(event_id);
}

}  // namespace

void StoreSignal(amd_signal_t& signal, int64_t value, const GpuMemory& memory, EventTable& events) {
  ChangeAndInterrupt(signal, memory, events,
                     [&] { __atomic_store_n(&signal.value, value, __ATOMIC_SEQ_CST); });
}

void DecrementSignal(amd_signal_t& signal, const GpuMemory& memory, EventTable& events) {
  ChangeAndInterrupt(signal, memory, events,
                     [&] { __atomic_fetch_sub(&signal.value, 1, __ATOMIC_SEQ_CST); });
}

}  // namespace rocprofd::vgpu
