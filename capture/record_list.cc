#include "capture/record_list.h"

#include <algorithm>

namespace rocprofd::capture {

rocprofd_record_t& RecordList::AppendBlank(uint16_t kind, uint16_t struct_size,
                                           uint32_t data_size) {
  const size_t total = struct_size + abi::PaddedSize(data_size);
  auto& record = *static_cast<rocprofd_record_t*>(std::memset(Extend(total, 1), 0, total));
  record.size = struct_size;
  record.kind = kind;
  record.data_size = data_size;
  return record;
}

rocprofd_record_t& RecordList::Append(const rocprofd_record_t& record, uint16_t struct_size,
                                      uint32_t data_size) {
  rocprofd_record_t& copy = AppendBlank(record.kind, struct_size, data_size);
  std::memcpy(&copy, &record, std::min(record.size, struct_size));
  copy.size = struct_size;
  copy.data_size = data_size;
  std::memcpy(reinterpret_cast<char*>(&copy) + struct_size, rocprofd_record_data(&record),
              data_size);
  return copy;
}

char* RecordList::AppendCopies(const rocprofd_record_t& record, size_t count) {
  constexpr size_t kCopiesInCache = 64;
  const size_t total = record.size * count;
  Reserve(size_ + total);
  char* const first = Extend(total, count);
  const size_t run = record.size * std::min(count, kCopiesInCache);
  for (size_t at = 0; at < run; at += record.size) std::memcpy(first + at, &record, record.size);
  for (size_t at = run; at < total; at += run)
    std::memcpy(first + at, first, std::min(run, total - at));
  return first;
}

void RecordList::Reserve(size_t bytes) {
  if (bytes <= capacity_) return;
  auto larger = std::make_unique_for_overwrite<char[]>(bytes);
  std::copy_n(storage_.get(), size_, larger.get());
  storage_ = std::move(larger);
  capacity_ = bytes;
}

}  // namespace rocprofd::capture
