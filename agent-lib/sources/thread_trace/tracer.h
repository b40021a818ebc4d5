#pragma once

#include <map>
#include <memory>
#include <span>

#include "agent-lib/sources/thread_trace/command_buffer.h"
#include "agent-lib/sources/thread_trace/trace_programs.h"

namespace rocprofd::agent {

// Drives one GPU's trace hardware, through a queue of its own, on the thread of the lease that
// owns it. Errors are std::runtime_error. It must not be destroyed unless quiet().
class Tracer {
 public:
  using CodeObjectList = std::span<const rocprofd_code_object_t>;

  Tracer(const GpuAllocator& allocator, std::unique_ptr<TracePrograms> programs);

  // Sets the code objects that the next start marks. Only while quiet().
  void Prepare(CodeObjectList loaded);

  // These wait for the GPU.
  void StartNow();
  void MarkChanges(CodeObjectList loaded);
  void StopNow();

  void Read(StreamSink& sink) { programs_->Read(sink); }

  // The hardware is off, and no packet that refers to our memory is still in a queue.
  bool quiet() const { return !on_ && start_.idle() && stop_.idle(); }

 private:
  struct DestroyQueue {
    void operator()(hsa_queue_t* queue) const;
  };

  std::vector<Commands> MarkersFor(CodeObjectList loaded, bool before_start);
  void Run(CommandBuffer& commands, const char* what);

  const std::unique_ptr<TracePrograms> programs_;
  CommandBuffer start_;
  CommandBuffer stop_;
  std::unique_ptr<hsa_queue_t, DestroyQueue> queue_;
  std::map<uint32_t, CodeMarker> marked_;
  bool on_ = false;
};

}  // namespace rocprofd::agent
