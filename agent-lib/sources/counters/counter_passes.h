// Runs one GPU's counters, a group at a time, with aqlprofile's packets on a queue of its own. A
// lease's Collector owns it, or rocprofd-counters does, on one thread. Errors are
// std::runtime_error. It must not be destroyed unless quiet().
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "agent-lib/sources/lease/aqlprofile_callbacks.h"
#include "agent-lib/sources/lease/aqlprofile_library.h"
#include "agent-lib/sources/lease/command_queue.h"
#include "rocprofd/abi/counting.h"

namespace rocprofd::agent {

class CounterPasses {
 public:
  // The constructor does not touch the hardware yet.
  CounterPasses(AqlprofileLibrary& library, const GpuAllocator& allocator,
                const abi::CounterSettings& settings);
  CounterPasses(const CounterPasses&) = delete;
  ~CounterPasses();

  // Start(), Sample() and Stop() wait for the GPU. A start sets the counters to 0, and needs no
  // stop before it.
  void Start(uint32_t group);
  void Sample();
  // Takes a last sample if a group has been started.
  void Stop();

  // The totals from the last start to the last sample. They are valid until the next call.
  std::span<const uint64_t> Values();

  bool quiet() const { return !on_ && queue_.idle(); }
  // The bits beside the length in this GPU's INDIRECT_BUFFER commands.
  uint32_t jump_flags() const;

 private:
  struct Pass {
    aqlprofile::Handle handle{};
    aqlprofile::CounterPackets packets{};
  };

  void AddPass(aqlprofile::Handle agent, const abi::CounterSettings::Group& group);
  bool Store(const aqlprofile::Event& event, uint64_t sample, uint64_t value);

  AqlprofileLibrary& library_;
  const GpuAllocator allocator_;
  const abi::CounterSettings settings_;
  std::vector<HsaMemory> allocations_;
  CallbackFailure failure_;
  std::vector<Pass> passes_;
  CommandQueue queue_;
  uint32_t group_ = 0;
  bool on_ = false;
  std::vector<uint64_t> values_;
  size_t values_stored_ = 0;
};

}  // namespace rocprofd::agent
