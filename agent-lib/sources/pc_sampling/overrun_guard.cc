#include "agent-lib/sources/pc_sampling/overrun_guard.h"

#include <algorithm>

#include "agent-lib/hsa/dispatch_table.h"
#include "agent-lib/sources/pc_sampling/sampling_api.h"

namespace rocprofd::agent {
namespace {

// One piece goes before the hole, so that the hole cannot merge with another. One is the hole, and
// three take the overrun.
constexpr size_t kPiecesInARow = 5;
constexpr size_t kMaxPieces = 1024;

bool IsFineGrained(uint64_t pool) {
  uint32_t flags = 0;
  NEXT(hsa_amd_memory_pool_get_info)({pool}, HSA_AMD_MEMORY_POOL_INFO_GLOBAL_FLAGS, &flags);
  return flags & HSA_AMD_MEMORY_POOL_GLOBAL_FLAG_FINE_GRAINED;
}

}  // namespace

OverrunGuard::OverrunGuard(const Device& gpu) {
  is_safe_ = IsRocm7OrLater();
  if (is_safe_) return;
  const auto pool = std::ranges::find_if(gpu.pools, IsFineGrained);
  // If the pool is hidden, the application has nothing in it, and the buffer starts a new block.
  is_safe_ = pool == gpu.pools.end();
  for (size_t in_a_row = 0; !is_safe_ && pieces_.size() < kMaxPieces;) {
    void* piece = nullptr;
    if (NEXT(hsa_amd_memory_pool_allocate)({*pool}, kHoleBytes, 0, &piece) != HSA_STATUS_SUCCESS) {
      return;
    }
    const bool follows =
        !pieces_.empty() && static_cast<char*>(pieces_.back()) + kHoleBytes == piece;
    in_a_row = follows ? in_a_row + 1 : 1;
    pieces_.push_back(piece);
    if (in_a_row < kPiecesInARow) continue;
    const auto hole = pieces_.end() - (kPiecesInARow - 1);
    NEXT(hsa_amd_memory_pool_free)(*hole);
    pieces_.erase(hole);
    is_safe_ = true;
  }
}

OverrunGuard::~OverrunGuard() {
  for (void* piece : pieces_) NEXT(hsa_amd_memory_pool_free)(piece);
}

}  // namespace rocprofd::agent
