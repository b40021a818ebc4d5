// What the queues of one process share. Apart from `events` and `smi`, it may be changed only on
// the engine's thread or while the engine is paused. The Driver owns it.
#pragma once

#include <atomic>
#include <vector>

#include "virtual-gpu/counters/counter_unit.h"
#include "virtual-gpu/device/address_space.h"
#include "virtual-gpu/device/dispatch_log.h"
#include "virtual-gpu/device/event_table.h"
#include "virtual-gpu/device/kernel_catalog.h"
#include "virtual-gpu/device/smi_listeners.h"
#include "virtual-gpu/node/hardware.h"
#include "virtual-gpu/node/kernel_event.h"
#include "virtual-gpu/node/queue_behaviour.h"
#include "virtual-gpu/sqtt/trace_unit.h"
#include "virtual-gpu/waves/wave_launcher.h"

namespace rocprofd::vgpu {

// While an eviction is on, none of the process's compute queues starts a packet.
struct Eviction {
  bool is_on = false;
  uint64_t end_ns = 0;
};

struct Device {
  const Hardware hardware;
  const QueueBehaviour queue_behaviour;
  KernelCatalog kernels;
  DispatchLog log;
  CounterUnits counter_units;
  TraceUnits trace_units;
  WaveLauncher waves;
  AddressSpace address_space;
  DirtyPages dirty_pages;
  EventTable events;
  const std::vector<KernelEventRule> kernel_events;
  SmiListeners smi;
  Eviction eviction;
  std::atomic<bool> reports_exceptions = false;  // Set when the runtime enables exceptions.
};

}  // namespace rocprofd::vgpu
