// Pairs the starts and ends of one engine's waves. Whoever reads that engine's stream owns it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <optional>

#include "client/thread_trace/gfx9_tokens.h"

namespace rocprofd::thread_trace {

struct Wave {
  uint32_t shader_array;
  uint32_t compute_unit;
  uint32_t simd;
  uint32_t slot;
  uint64_t start_cycle;
  uint64_t end_cycle;
};

class WaveSlots {
 public:
  // Returns the wave that `token` ends, if its start was seen.
  std::optional<Wave> Add(const Token& token) {
    if (token.type() == Token::kWaveStart) starts_[PlaceOf(token)] = token.cycle;
    if (token.type() != Token::kWaveEnd) return std::nullopt;
    const auto start = starts_.extract(PlaceOf(token));
    if (!start) return std::nullopt;
    auto field = [&](unsigned first, unsigned width) -> uint32_t {
      return token.Field(first, width);
    };
    return Wave{field(5, 1), field(6, 4), field(14, 2), field(10, 4), start.mapped(), token.cycle};
  }

  size_t resident() const { return starts_.size(); }

 private:
  static uint32_t PlaceOf(const Token& token) { return token.Field(5, 11); }

  absl::flat_hash_map<uint32_t, uint64_t> starts_;
};

}  // namespace rocprofd::thread_trace
