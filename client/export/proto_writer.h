#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <cstring>
#include <string_view>

#include "capture/varint.h"

namespace rocprofd::exporters {

// Appends protobuf fields to a buffer. Building messages first costs several times as much.
class ProtoWriter {
 public:
  // The fields that are written while it lives belong to a nested message.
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
  // A nested message of two varints, at a fraction of the cost of Message().
  [[gnu::always_inline]] void Pair(uint32_t field, uint32_t first_field, uint64_t first,
                                   uint32_t second_field, uint64_t second) {
    char* const length = capture::PutVarint(field << 3 | kLengthDelimited, Room(3));
    char* end = capture::PutVarint(first, capture::PutVarint(first_field << 3, length + 1));
    end = capture::PutVarint(second, capture::PutVarint(second_field << 3, end));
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

  // Enough for so many tags and numbers, so that their bytes need no checks.
  [[gnu::always_inline]] char* Room(size_t fields = 1) {
    buffer_.reserve(buffer_.size() + fields * 2 * capture::kMaxVarintBytes);
    return buffer_.end();
  }
  [[gnu::always_inline]] void EndAt(const char* end) { buffer_.resize(end - buffer_.data()); }

  [[gnu::always_inline]] void Put(uint32_t field, WireType type, uint64_t value) {
    EndAt(capture::PutVarint(value, capture::PutVarint(field << 3 | type, Room())));
  }

  // One byte was left for it, which is enough for most messages.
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
