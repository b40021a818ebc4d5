#include "client/thread_trace/gfx9_tokens.h"

#include <algorithm>

namespace rocprofd::thread_trace {
namespace {

constexpr unsigned kHeaderBytes = 8;
constexpr unsigned kTokenBytes[kTokenTypes] = {2, 8, 8, 4, 2, 6, 2, 2, 2, 2, 2, 8, 6, 4, 8, 6};
constexpr uint64_t kLineBytes = 32;  // The hardware writes only whole lines.
constexpr uint64_t kCyclesPerStep = 4;
constexpr uint64_t kSignature = 0x11;
constexpr uint64_t kNewestRdnaVersion = 8;
constexpr size_t kMaxWaitingTokens = 1 << 16;

uint64_t CyclesBefore(const Token& token) {
  if (token.type() == Token::kTimestamp) return 0;
  return kCyclesPerStep * token.Field(4, token.type() == Token::kMisc ? 8 : 1);
}

}  // namespace

void TokenParser::Feed(std::string_view bytes, Visitor visit) {
  for (size_t i = 0; i < bytes.size(); ++i) {
    const bool in_header = size_ + i < kHeaderBytes;
    if (!in_header && format_ != Format::kGfx9) break;
    partial_ |= uint64_t{static_cast<uint8_t>(bytes[i])} << 8 * partial_size_++;
    if (partial_size_ < (in_header ? kHeaderBytes : kTokenBytes[partial_ % kTokenTypes])) continue;
    in_header ? TakeHeader() : Take({partial_}, visit);
    partial_ = partial_size_ = 0;
  }
  size_ += bytes.size();
}

void TokenParser::Finish(Visitor visit) { Release(visit); }

std::optional<uint64_t> TokenParser::CutOffset() const {
  const bool on_a_line = size_ >= kHeaderBytes && (size_ - kHeaderBytes) % kLineBytes == 0;
  if (format_ == Format::kRdna || (partial_size_ == 0 && on_a_line)) return std::nullopt;
  return size_ - partial_size_;
}

void TokenParser::TakeHeader() {
  const Token header{partial_};
  const uint64_t rdna_version = header.Field(7, 6);
  if (header.Field(0, 7) != kSignature || rdna_version > kNewestRdnaVersion) return;
  format_ = rdna_version == 0 ? Format::kGfx9 : Format::kRdna;
}

void TokenParser::Take(Token token, Visitor visit) {
  if (awaits_timestamp_ && token.type() == Token::kTimestamp) {
    const uint64_t stamp = token.Field(16, 48);
    if (!first_cycle_) first_cycle_ = stamp - cycle_;
    cycle_ = std::max(cycle_, stamp > *first_cycle_ ? stamp - *first_cycle_ : 0);
    Release(visit);
  } else if (token.Is(Token::kTimeReset) || waiting_.size() == kMaxWaitingTokens) {
    Release(visit);
  }
  if (awaits_timestamp_) return waiting_.push_back(token);
  token.cycle = cycle_ += CyclesBefore(token);
  awaits_timestamp_ = token.Is(Token::kTimeReset);
  visit(token);
}

void TokenParser::Release(Visitor visit) {
  awaits_timestamp_ = false;
  for (Token& token : waiting_) {
    token.cycle = cycle_ += CyclesBefore(token);
    visit(token);
  }
  waiting_.clear();
}

}  // namespace rocprofd::thread_trace
