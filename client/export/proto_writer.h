// Appends protobuf fields to a buffer. Building messages first costs several times as much. A
// format's writer owns one, and uses it on its own thread.
#pragma once

#include <fmt/format.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "capture/varint.h"

namespace rocprofd::exporters {

class ProtoWriter {
 public:
  // The fields that are written while a Nested lives belong to a nested message.
  class Nested {
   public:
    Nested(ProtoWriter& writer, uint32_t field) : writer_(writer) {
      writer.Put(field, kLengthDelimited, 0);
      begin_ = writer.buffer_.size();
    }
    Nested(const Nested&) = delete;
    ~Nested() { writer_.SetLength(begin_); }

   private:
    ProtoWriter& writer_;
    size_t begin_;
  };

  explicit ProtoWriter(fmt::memory_buffer& buffer) : buffer_(buffer) {}

  Nested Message(uint32_t field) { return {*this, field}; }

  void Varint(uint32_t field, uint64_t value) { Put(field, kVarint, value); }
  // Writes a nested message of two varints, at a fraction of the cost of Message().
  [[gnu::always_inline]] void Pair(uint32_t field, uint32_t first_field, uint64_t first,
                                   uint32_t second_field, uint64_t second) {
    char* const length = capture::PutVarint(field << 3 | kLengthDelimited, Room(3));
    char* end = capture::PutVarint(first, capture::PutVarint(first_field << 3, length + 1));
    end = PutNumber(second, capture::PutVarint(second_field << 3, end));
    *length = static_cast<char>(end - length - 1);
    EndAt(end);
  }
  void Fixed64(uint32_t field, uint64_t value) {
    char* at = capture::PutVarint(field << 3 | kFixed64, Room());
    std::memcpy(at, &value, sizeof value);
    EndAt(at + sizeof value);
  }
  void String(uint32_t field, std::string_view text) {
    Put(field, kLengthDelimited, text.size());
    buffer_.append(text);
  }

 private:
  enum WireType { kVarint = 0, kFixed64 = 1, kLengthDelimited = 2 };

  // Writes a varint, without a loop for a long one such as a timestamp. It may write past the
  // varint's end.
  [[gnu::always_inline]] static char* PutNumber(uint64_t value, char* out) {
    if (value < 1 << 14 || value >> 56 != 0) return capture::PutVarint(value, out);
    const unsigned bytes = (std::bit_width(value) + 6) / 7;
    value = (value & 0xfffffff) | (value >> 28 << 32);
    value = (value & 0x00003fff00003fff) | (value & 0x0fffc0000fffc000) << 2;
    value = (value & 0x007f007f007f007f) | (value & 0x3f803f803f803f80) << 1;
    value |= uint64_t{0x0080808080808080} >> (64 - 8 * bytes);
    std::memcpy(out, &value, sizeof value);
    return out + bytes;
  }

  // Reserves room for so many tags and numbers, so that writing their bytes needs no checks.
  [[gnu::always_inline]] char* Room(size_t fields = 1) {
    buffer_.reserve(buffer_.size() + fields * 2 * capture::kMaxVarintBytes);
    return buffer_.end();
  }
  [[gnu::always_inline]] void EndAt(const char* end) { buffer_.resize(end - buffer_.data()); }

  [[gnu::always_inline]] void Put(uint32_t field, WireType type, uint64_t value) {
    EndAt(PutNumber(value, capture::PutVarint(field << 3 | type, Room())));
  }

  // One byte was left for the length, which is enough for most messages.
  void SetLength(size_t begin) {
    const size_t length = buffer_.size() - begin;
    if (length < 0x80) {
      buffer_[begin - 1] = static_cast<char>(length);
    } else {
      SetLongLength(begin, length);
    }
  }

  [[gnu::noinline]] void SetLongLength(size_t begin, size_t length) {
    char bytes[capture::kMaxVarintBytes];
    const size_t extra = capture::PutVarint(length, bytes) - bytes - 1;
    buffer_.resize(buffer_.size() + extra);
    std::memmove(buffer_.data() + begin + extra, buffer_.data() + begin, length);
    std::memcpy(buffer_.data() + begin - 1, bytes, extra + 1);
  }

  fmt::memory_buffer& buffer_;
};

}  // namespace rocprofd::exporters
