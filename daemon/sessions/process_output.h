// Gathers one process's records into the blocks of one session, and keeps the process's account:
// what was delivered, what was dropped, and its gaps. A Recording owns it, on the event loop's
// thread.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "base/units.h"
#include "capture/record_list.h"
#include "capture/schema.h"
#include "daemon/sessions/session_store.h"

namespace rocprofd::daemon {

class ProcessOutput {
 public:
  // The records of one kind that are in no block yet.
  struct Column {
    capture::RecordList records;
    const capture::Schema* schema = nullptr;
    // The fields by which these records refer to names, if the schema has such fields.
    const capture::Field* kernel = nullptr;
    const capture::Field* code_address = nullptr;
    Buffer* buffer = nullptr;  // Names have none, since they go to the catalog.
    v1::KindCount count;
    v1::KindCount unfinished;  // Counts those among `records` that have no end.
    bool was_used = false;
  };

  ProcessOutput(SessionStore& store, v1::Process description, const Tenant& tenant);

  uint64_t key() const { return description_.key(); }
  TenantShares::Share& share() const { return share_; }
  bool has_records() const;

  // Stores the block that describes the process, unless the capture has that already.
  void AddToCapture();
  bool is_in_capture() const { return is_in_capture_; }
  void set_description(v1::Process description) { description_ = std::move(description); }

  Column& ColumnOf(unsigned kind) { return columns_[kind] ? *columns_[kind] : AddColumn(kind); }
  // Copies the record with the first `data_size` bytes of its data.
  void Append(Column& column, const rocprofd_record_t& record, uint32_t data_size) {
    const size_t bytes = abi::TotalSize(
        data_size == record.data_size ? column.records.Append(record)
                                      : column.records.Append(record, record.size, data_size));
    if (column.buffer != nullptr) column.buffer->CountWaiting(bytes);
    const size_t block_bytes = column.buffer ? column.buffer->block_bytes() : kCatalogBlockBytes;
    if (column.records.bytes() >= block_bytes) [[unlikely]] {
      SealColumn(column);
    }
  }
  void Append(const rocprofd_record_t& record) {
    Append(ColumnOf(record.kind), record, record.data_size);
  }
  // Copies a run of calls that have no arguments.
  void AppendBare(Column& column, std::span<const rocprofd_record_t> calls) {
    column.records.AppendBare(calls);
    column.buffer->CountWaiting(calls.size_bytes());
    if (column.records.bytes() >= column.buffer->block_bytes()) SealColumn(column);
  }

  // Turns the records of these kinds into blocks.
  void Seal(abi::KindSet kinds);
  // Seals every column, and frees the memory of `all` columns, or else of those that have not been
  // used since the last call.
  void SealAndShrink(bool all);

  void CountDrops(unsigned kind, uint64_t count);
  // Counts records that had been delivered as dropped instead, since their buffer was destroyed.
  void CountAsDropped(uint16_t kind, uint64_t count);
  void AddGap(v1::Gap gap);

  v1::ProcessAccount Describe() const;
  uint64_t bytes() const;

 private:
  static constexpr size_t kCatalogBlockBytes = kMB;

  Column& AddColumn(unsigned kind);
  void SealColumn(Column& column);

  SessionStore& store_;
  v1::Process description_;
  TenantShares::Share& share_;
  bool is_in_capture_;
  std::array<std::unique_ptr<Column>, abi::kMaxKinds> columns_;  // By kind.
  std::vector<v1::Gap> gaps_;
};

}  // namespace rocprofd::daemon
