// Reads the fields of command packets, which are arrays of 32-bit words.
#pragma once

#include <cstdint>
#include <span>

namespace rocprofd::vgpu {

using Dwords = std::span<const uint32_t>;

// `width` bits of a packet, from bit `shift` of word `word`.
struct Field {
  uint32_t word;
  uint32_t shift = 0;
  uint32_t width = 32;

  constexpr uint64_t In(Dwords packet) const {
    return (packet[word] >> shift) & ((uint64_t{1} << width) - 1);
  }
};

// Two words of a packet, the low one first.
struct WideField {
  uint32_t word;

  constexpr uint64_t In(Dwords packet) const {
    return packet[word] | uint64_t{packet[word + 1]} << 32;
  }
};

}  // namespace rocprofd::vgpu
