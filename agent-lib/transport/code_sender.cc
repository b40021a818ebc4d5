#include "agent-lib/transport/code_sender.h"

#include <unistd.h>

#include <algorithm>
#include <optional>
#include <string>

#include "rocprofd/abi/pc_sampling.h"

namespace rocprofd::agent {
namespace {

// So long is the lock held, at most, and so much is sent by the thread that loads the code.
constexpr uint64_t kBytesPerTurn = 4 << 20;
constexpr size_t kMaxBacklog = 1 << 16;

constinit std::atomic<CodeSender*> g_sender = nullptr;

}  // namespace

CodeSender& TheCodeSender() {
  if (CodeSender* none = nullptr; g_sender == nullptr) {
    auto* made = new CodeSender;
    if (!g_sender.compare_exchange_strong(none, made)) delete made;
  }
  return *g_sender;
}

void AbandonCodeSender() { g_sender = nullptr; }

void CodeSender::Add(uint32_t code_object_id, std::shared_ptr<const CodeImage> image) {
  if (image == nullptr) return;
  const std::lock_guard lock(mutex_);
  loaded_[code_object_id] = image;
  if (request_ == 0 || outbox_.size() >= kMaxBacklog) return;
  outbox_.emplace_back(code_object_id, std::move(image));
  SendLocked(kBytesPerTurn);  // Now, so that the capture has it even if the process dies soon.
}

void CodeSender::Remove(uint32_t code_object_id) {
  const std::lock_guard lock(mutex_);
  loaded_.erase(code_object_id);
}

void CodeSender::SetRequest(uint64_t request) {
  const std::lock_guard lock(mutex_);
  if (request == 0) outbox_.clear();
  if (outbox_.empty()) sent_of_first_ = 0;
  if (request > request_) outbox_.insert(outbox_.end(), loaded_.begin(), loaded_.end());
  request_ = request;
}

bool CodeSender::Send() {
  const std::lock_guard lock(mutex_);
  return SendLocked(kBytesPerTurn);
}

void CodeSender::Flush(int max_wait_ms) {
  const uint64_t deadline_ns = abi::BoottimeNs() + max_wait_ms * uint64_t{1'000'000};
  while (!Send() && abi::BoottimeNs() < deadline_ns) usleep(1000);
}

bool CodeSender::SendLocked(uint64_t max_bytes) {
  SharedRegion* region = g_region.load();
  if (outbox_.empty() || region == nullptr) return true;
  if (region != region_) {
    const std::optional<uint32_t> index = region->Claim();
    if (!index) return false;
    region_ = region;
    ring_ = region->Open(*index);
  }
  std::string bytes;
  for (uint64_t sent = 0; !outbox_.empty() && sent < max_bytes; sent += bytes.size()) {
    const auto& [id, image] = outbox_.front();
    bytes.resize(std::min<uint64_t>(image->size() - sent_of_first_, abi::kMaxCodePieceBytes));
    const abi::CodePiece piece{.record = {.size = sizeof piece,
                                          .kind = abi::kKindCodePiece,
                                          .data_size = static_cast<uint32_t>(bytes.size())},
                               .code_object_id = id,
                               .offset = sent_of_first_,
                               .total_bytes = image->size()};
    // Readers name the code objects whose bytes a capture lacks.
    const bool readable = image->Read(sent_of_first_, bytes);
    if (readable && !ring_.TryWrite(piece.record, bytes.data())) return false;
    sent_of_first_ += bytes.size();
    if (readable && sent_of_first_ < image->size()) continue;
    outbox_.pop_front();
    sent_of_first_ = 0;
  }
  return outbox_.empty();
}

}  // namespace rocprofd::agent
