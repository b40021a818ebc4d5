// What the queues of one process share. Apart from `events`, it may be changed only on the engine's
// thread or while the engine is paused. The Driver owns it.
#pragma once

#include "virtual-gpu/counters/counter_unit.h"
#include "virtual-gpu/device/address_space.h"
#include "virtual-gpu/device/dispatch_log.h"
#include "virtual-gpu/device/event_table.h"
#include "virtual-gpu/device/kernel_catalog.h"
#include "virtual-gpu/node/hardware.h"
#include "virtual-gpu/node/queue_behaviour.h"
#include "virtual-gpu/sqtt/trace_unit.h"
#include "virtual-gpu/waves/wave_launcher.h"

namespace rocprofd::vgpu {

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
};

}  // namespace rocprofd::vgpu
