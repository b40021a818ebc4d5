#pragma once

#include <absl/functional/function_ref.h>

#include <memory>
#include <span>
#include <vector>

#include "base/status.h"
#include "base/unique_fd.h"
#include "rocprofd/abi/shared_memory.h"

namespace rocprofd::daemon {

// The daemon's end of one agent's shared memory, all of which the agent can change at any moment.
//
// Only the header is mapped. Records are copied out with pread(), and then checked; so the rings
// cost the daemon no memory, whatever an agent claims to have written.
class SharedRings {
 public:
  // Gets whole records whose sizes have been checked. It may change them in place.
  using Visit = absl::FunctionRef<void(std::span<char> records)>;

  static absl::StatusOr<std::unique_ptr<SharedRings>> Create(uint32_t ring_count,
                                                             uint32_t ring_bytes);
  ~SharedRings();

  int fd() const { return fd_.get(); }
  const abi::SharedHeader& header_untrusted() const { return *header_; }

  // Visits what the rings held when it was called, and the catalog's first. False if any of that
  // was not records; the rest of such a ring's contents is skipped.
  bool Drain(Visit visit_catalog, Visit visit_events);

  // Frees the rings' pages. Whatever is unread is lost.
  void DiscardPages();

 private:
  SharedRings(UniqueFd fd, abi::SharedHeader* header, uint32_t ring_count, uint32_t ring_bytes)
      : fd_(std::move(fd)), header_(header), ring_bytes_(ring_bytes), tails_(ring_count) {}

  bool DrainRing(uint32_t ring, uint64_t head_untrusted, Visit visit);
  bool CopyOut(uint32_t ring, uint64_t position, std::span<char> into) const;
  void SetTail(uint32_t ring, uint64_t tail);

  const UniqueFd fd_;
  abi::SharedHeader* const header_;
  const uint64_t ring_bytes_;
  std::vector<uint64_t> tails_;
};

}  // namespace rocprofd::daemon
