// Records what the driver does to this process, and to the GPUs that it sees. The Runtime owns it,
// and its lock guards it.
//
// The process listens for itself, since the daemon must not open /dev/kfd. The driver then sends it
// no other process's evictions or paging. The line about a memory fault would name anybody's
// command, so that is never asked for.
#pragma once

#include <poll.h>

#include <cstdint>
#include <deque>
#include <vector>

#include "agent-lib/hsa/devices.h"
#include "agent-lib/sources/driver_events/smi_descriptor.h"
#include "agent-lib/sources/driver_events/smi_stream.h"
#include "rocprofd/abi/control.h"

namespace rocprofd::agent {

class DriverEvents {
 public:
  explicit DriverEvents(const Devices& devices) : devices_(devices) {}

  // Records all that has happened so far, and then listens to what `probes` want.
  void SetProbes(const abi::Probes& probes);
  // Returns true if there were events. With `last_look`, what is still going on is recorded too.
  bool Read(bool last_look);

 private:
  struct Listener {
    explicit Listener(uint32_t gpu_id);

    const uint32_t gpu_id;
    SmiDescriptor descriptor;
    SmiStream stream;
  };

  void OpenMissing();
  void Drain(Listener& listener);
  bool WasFull(size_t bytes_read);

  const Devices& devices_;
  std::deque<Listener> listeners_;
  std::vector<pollfd> polled_;
  std::vector<char> buffer_;
  bool driver_is_old_ = false;
  bool has_large_queue_ = false;
};

}  // namespace rocprofd::agent
