#pragma once

#include <map>
#include <memory>
#include <span>

#include "agent-lib/thread_trace/command_buffer.h"
#include "agent-lib/thread_trace/trace_programs.h"

namespace rocprofd::agent {

// Drives one GPU's trace hardware, through packets for the application's queues or through a queue
// of its own. Errors are std::runtime_error. It must not be destroyed unless quiet().
class Tracer {
 public:
  using CodeObjectList = std::span<const rocprofd_code_object_t>;

  Tracer(const GpuAllocator& allocator, std::unique_ptr<TracePrograms> programs);

  // Sets the code objects that the next start marks. Only while quiet().
  void Prepare(CodeObjectList loaded);

  // To put around a kernel.
  AqlPacket NewStartPacket() { return start_.NewPacket(); }
  AqlPacket NewStopPacket() { return stop_.NewPacket(); }
  bool has_started() const { return start_.idle(); }
  bool has_stopped() const { return stop_.idle(); }
  // Makes those packets do nothing, if the GPU has not reached them. This is final.
  void CancelPackets();

  // These use the tracer's own queue, and wait for it.
  void StartNow();
  void MarkChanges(CodeObjectList loaded);
  void StopNow();

  void Read(StreamSink& sink) { programs_->Read(sink); }

  // The hardware is off, and no packet that refers to our memory is still in a queue.
  bool quiet() const { return !on_ && start_.idle() && stop_.idle() && own_stop_.idle(); }

 private:
  struct DestroyQueue {
    void operator()(hsa_queue_t* queue) const;
  };

  std::vector<Commands> MarkersFor(CodeObjectList loaded, bool before_start);
  void Run(CommandBuffer& commands, const char* what);

  const std::unique_ptr<TracePrograms> programs_;
  CommandBuffer start_;
  CommandBuffer stop_;
  CommandBuffer own_stop_;
  std::unique_ptr<hsa_queue_t, DestroyQueue> queue_;
  std::map<uint32_t, CodeMarker> marked_;
  bool on_ = false;  // By StartNow.
};

}  // namespace rocprofd::agent
