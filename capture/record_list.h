// Records one after another in memory, each followed by its data, as in a ring. It is the codec's
// input and output, and is for one thread at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <span>

#include "rocprofd/abi/kinds.h"

namespace rocprofd::capture {

class RecordList {
 public:
  class Iterator {
   public:
    using value_type = rocprofd_record_t;
    using difference_type = std::ptrdiff_t;

    Iterator() = default;
    explicit Iterator(const char* at) : at_(at) {}

    const rocprofd_record_t& operator*() const {
      return *reinterpret_cast<const rocprofd_record_t*>(at_);
    }
    Iterator& operator++() {
      at_ += abi::TotalSize(**this);
      return *this;
    }
    Iterator operator++(int) {
      const Iterator before = *this;
      ++*this;
      return before;
    }
    bool operator==(const Iterator&) const = default;

   private:
    const char* at_ = nullptr;
  };

  // Copies `record` and the first `data_size` bytes of its data. The copy has `struct_size`: fields
  // that an older writer lacked are zero, and those of a newer one are cut.
  rocprofd_record_t& Append(const rocprofd_record_t& record, uint16_t struct_size,
                            uint32_t data_size);
  rocprofd_record_t& Append(const rocprofd_record_t& record) {
    if (record.data_size != 0) return Append(record, record.size, record.data_size);
    return *static_cast<rocprofd_record_t*>(
        std::memcpy(Extend(record.size, 1), &record, record.size));
  }
  // Appends records that are each a rocprofd_record_t alone, without data.
  void AppendBare(std::span<const rocprofd_record_t> records) {
    std::memcpy(Extend(records.size_bytes(), records.size()), records.data(), records.size_bytes());
  }

  // Adds a record that is all zero but for its sizes and kind.
  rocprofd_record_t& AppendBlank(uint16_t kind, uint16_t struct_size, uint32_t data_size);

  // Adds `count` copies of a record that has no data. Returns the first.
  char* AppendCopies(const rocprofd_record_t& record, size_t count);

  // Makes room, so that records stay where they are until the list has this size.
  void Reserve(size_t bytes);
  // Keeps the memory.
  void Clear() { size_ = count_ = 0; }

  Iterator begin() const { return Iterator(storage_.get()); }
  Iterator end() const { return Iterator(storage_.get() + size_); }
  bool empty() const { return count_ == 0; }
  size_t count() const { return count_; }
  size_t bytes() const { return size_; }
  size_t capacity() const { return capacity_; }

 private:
  char* Extend(size_t bytes, size_t records) {
    if (size_ + bytes > capacity_) [[unlikely]] {
      Reserve(2 * (size_ + bytes));
    }
    count_ += records;
    size_ += bytes;
    return storage_.get() + size_ - bytes;
  }

  std::unique_ptr<char[]> storage_;
  size_t capacity_ = 0;
  size_t size_ = 0;
  size_t count_ = 0;
};

}  // namespace rocprofd::capture
