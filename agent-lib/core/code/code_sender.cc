#include "agent-lib/core/code/code_sender.h"

#include <algorithm>
#include <string>

#include "rocprofd/abi/pc_sampling.h"

namespace rocprofd::agent {
namespace {

// A program that keeps loading and unloading code must not grow because a daemon is stopped.
constexpr uint64_t kMaxUnloadedBytes = 256 << 20;

}  // namespace

void CodeSender::Add(uint32_t code_object_id, std::unique_ptr<CodeFile> file) {
  const std::lock_guard lock(mutex_);
  if (!ring_ || file == nullptr) return;
  outbox_.push_back({code_object_id, std::move(file)});
  has_backlog_ = true;
  SendLocked();
}

void CodeSender::BeforeUnload(uint32_t code_object_id) {
  const std::lock_guard lock(mutex_);
  uint64_t held_bytes = 0;
  for (auto entry = outbox_.begin(); entry != outbox_.end();) {
    if (entry->code_object_id == code_object_id &&
        (held_bytes > kMaxUnloadedBytes || !entry->file->CopyFromLoader())) {
      entry = outbox_.erase(entry);
    } else {
      held_bytes += entry++->file->held_bytes();
    }
  }
}

void CodeSender::StartSending(SharedRegion& region) {
  const std::lock_guard lock(mutex_);
  if (!ring_) ring_ = region.OpenRing(abi::kCodeRing);
}

void CodeSender::StopSending() {
  const std::lock_guard lock(mutex_);
  ring_ = {};
  outbox_.clear();
}

bool CodeSender::Send() {
  if (!has_backlog_) return true;
  const std::lock_guard lock(mutex_);
  return SendLocked();
}

bool CodeSender::SendLocked() {
  std::string bytes;
  // One call sends no more than a ring's worth, however fast the daemon reads, since others may
  // want the lock.
  for (uint64_t room = ring_ ? ring_.room() : 0; !outbox_.empty();) {
    auto& [id, file, sent] = outbox_.front();
    const uint32_t size = std::min<uint64_t>(file->size() - sent, abi::kMaxCodePieceBytes);
    const abi::CodePiece piece{
        .record = {.size = sizeof piece, .kind = abi::kKindCodePiece, .data_size = size},
        .code_object_id = id,
        .offset = sent,
        .total_bytes = file->size()};
    if (abi::TotalSize(piece.record) > room) return false;
    room -= abi::TotalSize(piece.record);
    bytes.resize(size);
    // The daemon reports the code objects whose bytes never arrive.
    const bool ok = file->Read(sent, bytes) && ring_.TryWrite(piece.record, bytes.data());
    sent += size;
    if (!ok || sent == file->size()) outbox_.pop_front();
  }
  has_backlog_ = false;
  return true;
}

}  // namespace rocprofd::agent
