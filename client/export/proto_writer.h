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
      writer.PutTag(field, kLengthDelimited);
      writer.buffer_.push_back(0);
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

  void Varint(uint32_t field, uint64_t value) {
    PutTag(field, kVarint);
    Put(value);
  }
  void Fixed64(uint32_t field, uint64_t value) {
    PutTag(field, kFixed64);
    buffer_.append(std::string_view(reinterpret_cast<const char*>(&value), sizeof value));
  }
  void String(uint32_t field, std::string_view text) {
    PutTag(field, kLengthDelimited);
    Put(text.size());
    buffer_.append(text);
  }

 private:
  enum WireType { kVarint = 0, kFixed64 = 1, kLengthDelimited = 2 };

  void PutTag(uint32_t field, WireType type) { Put(field << 3 | type); }

  void Put(uint64_t value) {
    for (; value >= 0x80; value >>= 7) buffer_.push_back(static_cast<char>(value | 0x80));
    buffer_.push_back(static_cast<char>(value));
  }

  // One byte was left for it, which is enough for most messages.
  void SetLength(size_t begin) {
    const size_t length = buffer_.size() - begin;
    if (length < 0x80) {
      buffer_[begin - 1] = static_cast<char>(length);
      return;
    }
    char bytes[capture::kMaxVarintBytes];
    const size_t extra = capture::PutVarint(length, bytes) - bytes - 1;
    buffer_.resize(buffer_.size() + extra);
    std::memmove(buffer_.data() + begin + extra, buffer_.data() + begin, length);
    std::memcpy(buffer_.data() + begin - 1, bytes, extra + 1);
  }

  fmt::memory_buffer& buffer_;
};

}  // namespace rocprofd::exporters
