// Variable-length integers: seven bits in each byte, lowest first.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace rocprofd::capture {

inline constexpr size_t kMaxVarintBytes = 10;

// Makes small negative numbers small.
constexpr uint64_t ZigZag(uint64_t value) { return (value << 1) ^ -(value >> 63); }
constexpr uint64_t UnZigZag(uint64_t value) { return (value >> 1) ^ -(value & 1); }

// Returns the end of what it wrote.
inline char* PutVarint(uint64_t value, char* out) {
  for (; value >= 0x80; value >>= 7) *out++ = static_cast<char>(value | 0x80);
  *out++ = static_cast<char>(value);
  return out;
}

// Removes one varint from the front of `in`. Returns false if that is cut or too long.
inline bool TakeVarint(std::string_view& in, uint64_t& value) {
  value = 0;
  for (size_t i = 0; i < in.size() && i < kMaxVarintBytes; ++i) {
    const uint64_t byte = static_cast<unsigned char>(in[i]);
    value |= (byte & 0x7f) << (7 * i);
    if (byte < 0x80) {
      in.remove_prefix(i + 1);
      return true;
    }
  }
  return false;
}

}  // namespace rocprofd::capture
