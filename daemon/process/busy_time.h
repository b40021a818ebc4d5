// For how long at least one of a process's kernels has run on one GPU, however they overlap. Its
// Progress owns it, on the event loop's thread.
//
// Kernels are reported as they end, so a long one covers many that have been counted already. The
// latest stretches of work are kept exactly, and older ones ever more coarsely.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace rocprofd::daemon {

class BusyTime {
 public:
  void Add(uint64_t start_ns, uint64_t end_ns);

  uint64_t ns() const { return ns_; }
  // The latest end, or 0.
  uint64_t until_ns() const { return spans_.empty() ? 0 : spans_.back().until_ns; }
  size_t bytes() const { return spans_.capacity() * sizeof(Span); }

 private:
  struct Span {
    // Returns the part of the span between two of its times, taking its work to be spread evenly.
    Span Part(uint64_t from, uint64_t until) const;

    uint64_t from_ns;
    uint64_t until_ns;
    uint64_t busy_ns;
  };

  void Cover(uint64_t start_ns, uint64_t end_ns);
  void Coarsen();

  std::vector<Span> spans_;  // They are in order, and do not overlap.
  uint64_t ns_ = 0;
};

}  // namespace rocprofd::daemon
