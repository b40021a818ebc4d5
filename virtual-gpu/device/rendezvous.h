// A reusable barrier for the kernels that match one rule, in all the processes of a node or a
// fabric. It is a count of arrivals in a shared file; every `peers` of them make a generation. The
// KernelCatalog owns it, for the engine's thread.
#pragma once

#include <atomic>
#include <cstdint>

#include "virtual-gpu/node/kernel_rules.h"
#include "virtual-gpu/node/node.h"

namespace rocprofd::vgpu {

class Rendezvous {
 public:
  Rendezvous(const Node& node, RendezvousRule rule);
  Rendezvous(const Rendezvous&) = delete;
  Rendezvous& operator=(const Rendezvous&) = delete;
  ~Rendezvous();

  const NamePattern& pattern() const { return rule_.pattern; }

  // Returns the generation that the caller joined.
  uint64_t Arrive() { return arrivals_->fetch_add(1) / rule_.peers; }
  bool IsComplete(uint64_t generation) const { return *arrivals_ / rule_.peers > generation; }

 private:
  RendezvousRule rule_;
  std::atomic<uint64_t>* arrivals_;
};

}  // namespace rocprofd::vgpu
