// What a lease does with its GPU's hardware: it takes thread traces, or it counts. The lease owns
// one, and calls it on its own thread. Errors are std::runtime_error. It must not be destroyed
// unless quiet().
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "agent-lib/hsa/queues/dispatch_gate.h"
#include "rocprofd/records.h"

namespace rocprofd::agent {

// Takes the streams of one result, each in pieces. It does not throw.
class StreamSink {
 public:
  virtual ~StreamSink() = default;
  virtual void Append(uint32_t engine, std::string_view bytes) = 0;
  virtual void Finish(uint32_t engine, rocprofd_trace_status_t status) = 0;
  // Returns true once nobody will get the rest.
  virtual bool abandoned() const = 0;
};

class Collector {
 public:
  using CodeObjectList = std::span<const rocprofd_code_object_t>;

  virtual ~Collector() = default;

  // Prepare() gives it the loaded code while the hardware is off, and MarkChanges() while it is on.
  virtual void Prepare(CodeObjectList) {}
  virtual void MarkChanges(CodeObjectList) {}
  // Returns null if the hardware sees every queue as it is.
  virtual QueueEnabler* queue_enabler() { return nullptr; }

  // Starting and stopping wait for the GPU. A stop also ends what anybody else has left on.
  virtual void StartNow(uint32_t group) = 0;
  virtual void StopNow() = 0;
  // Hands over what was collected between the start and the stop.
  virtual void Read(StreamSink& sink) = 0;

  // The hardware is off, and no packet that refers to our memory is still in a queue.
  virtual bool quiet() const = 0;
};

}  // namespace rocprofd::agent
