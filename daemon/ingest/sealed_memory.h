// Zeroed memory to share with one agent. Nobody can resize it, so no access can raise SIGBUS. A
// producer or a lease's channel owns it, on the event loop's thread.
#pragma once

#include <cstddef>
#include <memory>

#include "base/status.h"
#include "base/unique_fd.h"

namespace rocprofd::daemon {

struct SealedMemory {
  struct Unmap {
    void operator()(void* address) const;
    size_t bytes;
  };
  using Mapping = std::unique_ptr<void, Unmap>;

  // Maps only the first `mapped_bytes`. `name` shows in /proc.
  static absl::StatusOr<SealedMemory> Create(const char* name, size_t bytes, size_t mapped_bytes);

  UniqueFd fd;
  Mapping mapping;
};

}  // namespace rocprofd::daemon
