#include "daemon/sessions/code_collector.h"

#include <xxhash.h>

#include <algorithm>
#include <random>

#include "capture/block.h"
#include "capture/code_images.h"
#include "rocprofd/v1/session.pb.h"

namespace rocprofd::daemon {

StoredCode::StoredCode() : seed(uint64_t{std::random_device()()} << 32 | std::random_device()()) {}

void CodeCollector::OnCatalog(const rocprofd_record_t& record) {
  if (record.kind == ROCPROFD_KIND_KERNEL_SYMBOL) {
    const auto& symbol = abi::As<rocprofd_kernel_symbol_t>(record);
    code_of_kernel_[symbol.kernel_id] = symbol.code_object_id;
  } else if (record.kind == ROCPROFD_KIND_CODE_OBJECT && record.operation == ROCPROFD_CREATED) {
    const auto& code = abi::As<rocprofd_code_object_t>(record);
    code_by_end_address_[code.load_base + code.load_size] = code;
  }
}

bool CodeCollector::OnEvent(const rocprofd_record_t& record) {
  if (record.kind == ROCPROFD_KIND_KERNEL_DISPATCH) {
    const auto found = code_of_kernel_.find(abi::As<rocprofd_dispatch_t>(record).kernel_id);
    if (found != code_of_kernel_.end()) needed_.insert(found->second);
  } else if (record.kind == ROCPROFD_KIND_PC_SAMPLE) {
    const uint64_t pc = abi::As<rocprofd_pc_sample_t>(record).pc;
    const auto found = code_by_end_address_.upper_bound(pc);
    if (found != code_by_end_address_.end() && found->second.load_base <= pc) {
      const uint32_t id = found->second.code_object_id;
      return needed_.insert(id).second && !finished_.contains(id);
    }
  }
  return false;
}

void CodeCollector::AddWantedTo(abi::Probes& probes) const {
  uint32_t* next = std::ranges::find(probes.wanted_code, 0u);
  for (const uint32_t id : needed_) {
    if (next != std::end(probes.wanted_code) && id != 0 && !finished_.contains(id)) *next++ = id;
  }
}

bool CodeCollector::LacksAny() const { return !std::ranges::includes(finished_, needed_); }

void CodeCollector::Add(const rocprofd_record_t& piece_untrusted) {
  const auto& piece = abi::As<abi::CodePiece>(piece_untrusted);
  const std::string_view bytes = abi::DataOf(piece_untrusted);
  if (finished_.contains(piece.code_object_id)) return;  // Sent again for another session.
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
    return;
  }
  XXH3_64bits_update(partial_.hash.get(), bytes.data(), bytes.size());
  partial_.frames.push_back(capture::CompressCodePiece(bytes));
  partial_.received_bytes += bytes.size();
  if (partial_.received_bytes == partial_.total_bytes) Store(std::exchange(partial_, {}));
}

uint64_t CodeCollector::bytes() const {
  constexpr size_t kBytesPerCodeObject = 256;  // In all three trees.
  return partial_.received_bytes + code_of_kernel_.capacity() * 2 * sizeof(uint32_t) +
         std::max(code_by_end_address_.size(), finished_.size()) * kBytesPerCodeObject;
}

void CodeCollector::ForgetCatalog() {
  partial_ = {};
  code_of_kernel_ = absl::flat_hash_map<uint32_t, uint32_t>();
  code_by_end_address_.clear();
}

void CodeCollector::Store(Partial whole) {
  finished_.insert(whole.code_object_id);
  v1::CodePiece piece;
  piece.set_code_object_id(whole.code_object_id);
  piece.set_content_id(XXH3_64bits_digest(whole.hash.get()));
  piece.set_size(whole.total_bytes);
  if (!stored_.content_ids.insert(piece.content_id()).second) whole.frames = {""};
  for (std::string& frame : whole.frames) {
    piece.set_zstd(std::move(frame));
    log_.Append(BlockLog::kCatalogLane,
                capture::MakeMessageBlock(capture::kCodePieceBlock, process_key_, piece));
  }
}

}  // namespace rocprofd::daemon
