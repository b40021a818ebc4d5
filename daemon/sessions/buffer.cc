#include "daemon/sessions/buffer.h"

#include <algorithm>

#include "base/units.h"
#include "daemon/sessions/config.h"

namespace rocprofd::daemon {
namespace {

// A block has enough records to compress well, and few enough to be encoded from cache.
constexpr uint64_t kMaxBlockBytes = 512 * kKB;
constexpr uint64_t kMinBlocksPerBuffer = 4;
constexpr uint64_t kSegmentsPerBuffer = 8;
// A disk may pause for a moment, however small the buffer is.
constexpr uint64_t kMinBacklogBytes = 64 * kMB;
constexpr uint64_t kMaxBacklogBytes = kGB;

}  // namespace

uint64_t Buffer::SegmentBytes(const v1::BufferConfig& config) {
  const bool evicts = config.policy() == v1::POLICY_RING || config.free_when_delivered();
  return evicts ? std::clamp(config.size_bytes() / kSegmentsPerBuffer, 16 * kKB, 16 * kMB)
                : 256 * kMB;
}

Buffer::Buffer(const v1::BufferConfig& config, BlockLog& log, size_t lane)
    : config_(config),
      log_(log),
      lane_(lane),
      kinds_(KindsOf(config)),
      block_bytes_(std::min(kMaxBlockBytes, config.size_bytes() / kMinBlocksPerBuffer)) {}

bool Buffer::Store(std::string block) {
  if (destroyed_) return false;
  if (config_.policy() == v1::POLICY_RING) {
    if (block.size() > config_.size_bytes()) return false;
    log_.EvictDownTo(lane_, config_.size_bytes() - block.size());
  } else if (config_.policy() == v1::POLICY_DISCARD) {
    // Once full it stays full until something is freed, or a small block would fit after a gap.
    const uint64_t held = log_.UsageOf(lane_).bytes;
    if (held + block.size() > config_.size_bytes() || (held != 0 && full_at_bytes_ == held)) {
      full_at_bytes_ = held;
      return false;
    }
    full_at_bytes_.reset();
  }
  log_.Append(lane_, std::move(block));
  return true;
}

bool Buffer::IsAtWatermark() const {
  const bool has_news = waiting_bytes_ != 0 || dropped_ != dropped_when_published_;
  return has_news && waiting_bytes_ >= config_.watermark_bytes();
}

uint64_t Buffer::Publish() {
  waiting_bytes_ = 0;
  dropped_when_published_ = dropped_;
  return destroyed_ ? log_.Destroy(lane_, dropped_) : log_.Publish(lane_, dropped_);
}

std::vector<BlockLog::Entry> Buffer::Destroy() {
  destroyed_ = true;
  return log_.TakeUnpublished(lane_);
}

uint64_t Buffer::ChargedBytes() const {
  return std::max(CostOf(log_.UsageOf(lane_)), spills() || destroyed_ ? 0 : config_.size_bytes());
}

uint64_t Buffer::max_backlog() const {
  return std::clamp(config_.size_bytes(), kMinBacklogBytes, kMaxBacklogBytes);
}

bool Buffer::IsAheadOfDisk() const {
  return log_.UsageOf(lane_).unwritten_bytes > kMinBacklogBytes / 4;
}

v1::BufferStatus Buffer::Describe() const {
  const BlockLog::Usage usage = log_.UsageOf(lane_);
  v1::BufferStatus status;
  status.set_stored_bytes(usage.bytes);
  status.set_held(usage.held);
  status.set_dropped(dropped_);
  status.set_evicted(usage.evicted);
  status.set_destroyed(destroyed_);
  return status;
}

uint64_t CostOf(const BlockLog::Usage& usage) {
  return usage.bytes + usage.blocks * sizeof(BlockLog::Entry);
}

}  // namespace rocprofd::daemon
