#include "daemon/sessions/session_store.h"

#include <algorithm>

#include "base/units.h"
#include "daemon/runtime/clock.h"

namespace rocprofd::daemon {
namespace {

// This much of names and code does not count as growth, in a session whose buffers are bounded.
constexpr uint64_t kFreeCatalogBytes = 64 * kMB;

using Share = TenantShares::Share;

void Count(const std::string& block, Share& share) {
  share.bytes += block.size();
  share.recent_bytes += block.size();
}

}  // namespace

SessionStore::SessionStore(const v1::SessionConfig& config, BlockLog& log, Ledger::Charge& disk)
    : log_(log), disk_(disk) {
  for (const v1::BufferConfig& chosen : config.buffers()) {
    Buffer& buffer = buffers_.emplace_back(chosen, log, BlockLog::LaneOf(buffers_.size()));
    for (const int kind : chosen.kinds()) buffer_of_kind_[kind] = &buffer;
  }
  UpdateCharge(0);
}

bool SessionStore::StoreEvents(unsigned kind, std::string block, Share& share) {
  Buffer& buffer = BufferOf(kind);
  if (shares_.has_several()) {
    const BlockLog::Usage usage = buffer.usage();
    const uint64_t backlog = usage.unwritten_bytes;
    const bool is_admitted =
        shares_.Admits(share, &Share::recent_bytes,
                       {backlog, Before(buffer.max_backlog(), backlog)}) &&
        (!buffer.spills() || HasDiskFor(share)) &&
        (!buffer.discards() ||
         shares_.Admits(share, &Share::bytes,
                        {usage.bytes, Before(buffer.size(), usage.bytes + block.size())}));
    if (!is_admitted) return false;
  }
  Count(block, share);
  return buffer.Store(std::move(block));
}

bool SessionStore::StoreInCatalog(std::string block, Share& share) {
  const bool is_growth = log_.UsageOf(BlockLog::kCatalogLane).bytes > kFreeCatalogBytes;
  if (is_growth && shares_.has_several() && !HasDiskFor(share)) return false;
  Count(block, share);
  log_.Append(BlockLog::kCatalogLane, std::move(block));
  return true;
}

bool SessionStore::HasDiskFor(Share& share) {
  UpdateCharge(bytes_of_sources_);
  return shares_.Admits(share, &Share::bytes, {disk_.bytes(), disk_.allowance().room()});
}

void SessionStore::UpdateCharge(uint64_t bytes_of_sources) {
  bytes_of_sources_ = bytes_of_sources;
  uint64_t bytes = bytes_of_sources + CostOf(log_.UsageOf(BlockLog::kCatalogLane));
  for (const Buffer& buffer : buffers_) bytes += buffer.ChargedBytes();
  disk_.Set(bytes);
}

bool SessionStore::CanGrow() const {
  return std::ranges::any_of(buffers_, &Buffer::spills) ||
         log_.UsageOf(BlockLog::kCatalogLane).bytes > kFreeCatalogBytes;
}

uint64_t SessionStore::UnwrittenBytes() const {
  uint64_t bytes = log_.UsageOf(BlockLog::kCatalogLane).unwritten_bytes;
  for (const Buffer& buffer : buffers_) bytes += buffer.usage().unwritten_bytes;
  return bytes;
}

}  // namespace rocprofd::daemon
