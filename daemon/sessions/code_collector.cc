#include "daemon/sessions/code_collector.h"

#include <xxhash.h>

#include <algorithm>
#include <random>

#include "capture/block.h"
#include "capture/code_images.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::daemon {

StoredCode::StoredCode() : seed(uint64_t{std::random_device()()} << 32 | std::random_device()()) {}

bool CodeCollector::Need(uint32_t code_object_id) {
  return needed_.insert(code_object_id).second && !finished_.contains(code_object_id);
}

void CodeCollector::AddWantedTo(abi::Probes& probes) const {
  uint32_t* next = std::ranges::find(probes.wanted_code, 0u);
  for (const uint32_t id : needed_) {
    if (next != std::end(probes.wanted_code) && id != 0 && !finished_.contains(id)) *next++ = id;
  }
}

bool CodeCollector::LacksAny() const { return !std::ranges::includes(finished_, needed_); }

uint32_t CodeCollector::Add(const rocprofd_record_t& piece_untrusted, Store store) {
  const auto& piece = abi::As<abi::CodePiece>(piece_untrusted);
  const std::string_view bytes = abi::DataOf(piece_untrusted);
  if (finished_.contains(piece.code_object_id)) return 0;  // It was sent again for another session.
  if (piece.offset == 0 && piece.total_bytes <= abi::kMaxCodeObjectBytes) {
    partial_ = {.code_object_id = piece.code_object_id,
                .total_bytes = piece.total_bytes,
                .hash = {XXH3_createState(), XXH3_freeState}};
    XXH3_64bits_reset_withSeed(partial_.hash.get(), stored_.seed);
  }
  const uint64_t due =
      std::min<uint64_t>(partial_.total_bytes - partial_.received_bytes, abi::kMaxCodePieceBytes);
  if (due == 0 || bytes.size() != due || piece.code_object_id != partial_.code_object_id ||
      piece.offset != partial_.received_bytes) {
    partial_ = {};  // We joined in the middle of this one.
    return 0;
  }
  XXH3_64bits_update(partial_.hash.get(), bytes.data(), bytes.size());
  partial_.frames.push_back(capture::CompressCodePiece(bytes));
  partial_.received_bytes += bytes.size();
  if (partial_.received_bytes != partial_.total_bytes) return 0;
  return StoreWhole(std::exchange(partial_, {}), store) ? piece.code_object_id : 0;
}

uint64_t CodeCollector::bytes() const {
  constexpr size_t kBytesPerId = 48;
  return partial_.received_bytes + (needed_.size() + finished_.size()) * kBytesPerId;
}

bool CodeCollector::StoreWhole(Partial whole, Store store) {
  v1::CodePiece piece;
  piece.set_code_object_id(whole.code_object_id);
  piece.set_content_id(XXH3_64bits_digest(whole.hash.get()));
  piece.set_size(whole.total_bytes);
  if (stored_.content_ids.contains(piece.content_id())) whole.frames = {""};
  for (std::string& frame : whole.frames) {
    piece.set_zstd(std::move(frame));
    if (!store(capture::MakeMessageBlock(capture::kCodePieceBlock, process_key_, piece)))
      return false;
  }
  stored_.content_ids.insert(piece.content_id());
  finished_.insert(whole.code_object_id);
  return true;
}

}  // namespace rocprofd::daemon
