// Plausible records of any kind, for fuzzers to start from, and their bytes.
#pragma once

#include <cstring>
#include <string>
#include <string_view>

#include "capture/record_list.h"
#include "capture/schema.h"
#include "rocprofd/abi/functions.h"

namespace rocprofd::capture {

inline std::string SampleData(rocprofd_kind_t kind) {
  using std::string_literals::operator""s;
  switch (kind) {
    case ROCPROFD_KIND_HIP_CALL:
      return std::string(9 * sizeof(uint64_t), '\1');  // hipLaunchKernel's arguments.
    case ROCPROFD_KIND_MARKER:
      return "step";
    case ROCPROFD_KIND_SHADER_DATA:  // A header, and one wave's start and end.
      return "\x11\0\0\0\0\0\0\0\x13\0\0\0\x16\0"s + std::string(26, '\0');
    case ROCPROFD_KIND_CODE_OBJECT:
      return "file:///opt/program#offset=4096&size=4096";
    case ROCPROFD_KIND_KERNEL_SYMBOL:
      return "_Z4gemmIfEvPT_i";
    default:
      return "";
  }
}

// Most fields of record n hold n, so the records of different kinds refer to each other.
inline RecordList SampleRecords(const Schema& schema, uint64_t first_ns, uint64_t count = 2) {
  RecordList records;
  const std::string data = SampleData(schema.kind);
  for (uint64_t n = 1; n <= count; ++n) {
    rocprofd_record_t& record = records.AppendBlank(schema.kind, schema.size, data.size());
    char* const bytes = reinterpret_cast<char*>(&record);
    data.copy(bytes + schema.size, data.size());
    record.thread_id = 1;
    record.correlation_id = n;
    record.start_ns = first_ns + (abi::IsEventKind(schema.kind) ? 1000 * n + schema.kind : 0);
    record.end_ns = record.start_ns + 500;
    record.operation = schema.kind == ROCPROFD_KIND_HIP_CALL    ? abi::id::hipLaunchKernel
                       : schema.kind == ROCPROFD_KIND_HSA_CALL  ? abi::id::hsa_queue_create
                       : schema.kind == ROCPROFD_KIND_RCCL_CALL ? abi::id::ncclAllReduce
                       : abi::IsEventKind(schema.kind)          ? n
                                                                : uint64_t{ROCPROFD_CREATED};
    for (const Field& field : schema.fields) {
      const std::string_view name = field.name;
      const uint64_t value = name == "offset" ? 0 : name == "submit_ns" ? record.start_ns - 100 : n;
      std::memcpy(bytes + field.offset, &value, field.width);
    }
  }
  return records;
}

// Returns the records' bytes as a ring would hold them.
inline std::string_view BytesIn(const RecordList& records) {
  if (records.empty()) return {};
  return {reinterpret_cast<const char*>(&*records.begin()), records.bytes()};
}

// Makes records of any bytes, by giving each record the schema's kind and size.
inline RecordList RecordsIn(const Schema& schema, std::string_view bytes) {
  RecordList records;
  while (bytes.size() >= schema.size) {
    rocprofd_record_t header;
    std::memcpy(&header, bytes.data(), sizeof header);
    const std::string_view data = bytes.substr(schema.size, header.data_size);
    auto* added =
        reinterpret_cast<char*>(&records.AppendBlank(schema.kind, schema.size, data.size()));
    constexpr size_t kSet = offsetof(rocprofd_record_t, thread_id);
    bytes.copy(added + kSet, sizeof header - kSet, kSet);
    for (const Field& field : schema.fields) {
      bytes.copy(added + field.offset, field.width, field.offset);
    }
    data.copy(added + schema.size, data.size());
    bytes.remove_prefix(std::min(bytes.size(), schema.size + abi::PaddedSize(data.size())));
  }
  return records;
}

}  // namespace rocprofd::capture
