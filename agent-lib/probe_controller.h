// Makes the process record what the daemon asks for. It switches the probes, and sees to it that
// the names, code and Completions which belong to the records reach shared memory.
//
// The Agent owns it. It runs on the agent's thread, or inside hsa_shut_down once that thread has
// ended. Only catalog(), code_sender() and FlushAtEnd() may be used beside that thread.
#pragma once

#include <cstdint>
#include <optional>

#include "agent-lib/core/catalog.h"
#include "agent-lib/core/code/code_sender.h"
#include "agent-lib/current_runtime.h"
#include "agent-lib/libraries/hidden_libraries.h"
#include "rocprofd/abi/control.h"
#include "rocprofd/abi/pc_sampling.h"

namespace rocprofd::agent {

class ProbeController {
 public:
  explicit ProbeController(CurrentRuntime& runtime) : runtime_(runtime) {}

  Catalog& catalog() { return catalog_; }
  CodeSender& code_sender() { return code_sender_; }

  // A Configure takes the next three steps in this order. Apply() returns the value of
  // Configured::resumes_at_dispatch, and Sample() returns nothing if there is no runtime.
  uint32_t Apply(const abi::Probes& probes, SharedRegion& region);
  std::optional<abi::SamplingState> Sample(const abi::Probes& probes);
  void StopUnwantedSending(const abi::Probes& probes);

  // Reports a gap for each wanted library that the agent cannot get in front of.
  void ReportHiddenLibraries();

  // Sends what has waited for room, and harvests. Returns true if there will soon be more to do.
  bool Tick();

  // Sends the last names, code and gaps. The thread that ends the process or the runtime calls it.
  void FlushAtEnd();

  // Closes the rings of the catalog and of code, but leaves the probes as they are.
  void StopSending();
  // Turns every probe off, and closes the rings too.
  void StopAll();

 private:
  void RequestCode(const abi::Probes& probes);
  void SetProbes(const abi::Probes& probes);
  uint32_t ResumeTracing();
  bool Harvest(bool last_look);

  CurrentRuntime& runtime_;
  Catalog catalog_;
  CodeSender code_sender_;
  HiddenLibraries hidden_libraries_;
  std::optional<uint64_t> stamp_when_tracing_ended_;  // See Queues::SubmissionStamp().
};

}  // namespace rocprofd::agent
