// The fields of each kind of record. The codec and the gRPC decoder work from this table alone.
#pragma once

#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "rocprofd/abi/kinds.h"

namespace rocprofd::capture {

// An unsigned integer in a record. Structs only grow, so the offset is also the column's id.
struct Field {
  const char* name;
  uint16_t offset;
  uint8_t width;
  // Whether no total or timeline of busy time depends on it, so that a report need not decode it.
  bool is_detail = false;

  uint64_t Read(const rocprofd_record_t& record) const {
    uint64_t value = 0;
    std::memcpy(&value, reinterpret_cast<const char*>(&record) + offset, width);
    return value;
  }
};

struct Schema {
  rocprofd_kind_t kind;
  std::string_view singular;  // For messages: "kernel dispatch".
  std::string_view plural;
  uint16_t size;
  // Whether `status` is a rocprofd_work_status_t.
  bool ends_later;
  std::span<const Field> fields;  // Those after the rocprofd_record_t.
};

std::span<const Schema> AllSchemas();

// Null for a kind that this build does not know.
const Schema* FindSchema(unsigned kind);

// All the kinds that this build knows, of those that a session chooses among.
abi::KindSet EventKinds();

}  // namespace rocprofd::capture
