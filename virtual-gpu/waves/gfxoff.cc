#include "virtual-gpu/waves/gfxoff.h"

#include <sys/mman.h>

#include <atomic>
#include <cstdint>

#include "virtual-gpu/device/fault.h"
#include "virtual-gpu/node/files.h"

namespace rocprofd::vgpu {

void GfxoffHolds::Change(bool release) const {
  auto* count = static_cast<std::atomic<int32_t>*>(MapShared(path_, sizeof(int32_t)));
  if (count->fetch_add(release ? -1 : 1) <= 0 && release) {
    Fault("GFXOFF is allowed more often than it was forbidden");
  }
  munmap(count, sizeof *count);
}

}  // namespace rocprofd::vgpu
