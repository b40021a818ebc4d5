#include "daemon/sessions/process_output.h"

#include <algorithm>

#include "capture/block.h"

namespace rocprofd::daemon {
namespace {

const capture::Field* FirstOf(std::span<const capture::Field> fields) {
  return fields.empty() ? nullptr : fields.data();
}

}  // namespace

ProcessOutput::ProcessOutput(SessionStore& store, v1::Process description, const Tenant& tenant)
    : store_(store),
      description_(std::move(description)),
      share_(store.shares().Of(tenant)),
      is_in_capture_(description_.key() == capture::kNoProcess) {}

bool ProcessOutput::has_records() const {
  return std::ranges::any_of(columns_, [](const auto& column) { return column != nullptr; });
}

void ProcessOutput::AddToCapture() {
  if (std::exchange(is_in_capture_, true)) return;
  store_.log().Append(
      BlockLog::kCatalogLane,
      capture::MakeMessageBlock(capture::kProcessBlock, description_.key(), description_));
  description_.clear_command();
}

ProcessOutput::Column& ProcessOutput::AddColumn(unsigned kind) {
  std::unique_ptr<Column>& column = columns_[kind];
  const capture::Schema& schema = *capture::FindSchema(kind);
  const bool is_event = abi::IsEventKind(kind);
  column = std::make_unique<Column>(
      Column{.schema = &schema,
             .kernel = FirstOf(capture::FieldsWithRole(kind, capture::Role::kKernel)),
             .code_address = FirstOf(capture::FieldsWithRole(kind, capture::Role::kCodeAddress)),
             .buffer = is_event ? &store_.BufferOf(kind) : nullptr});
  return *column;
}

void ProcessOutput::Seal(abi::KindSet kinds) {
  for (unsigned kind = 0; kind < abi::kMaxKinds; ++kind) {
    if (columns_[kind] && (kinds & abi::KindBit(kind))) SealColumn(*columns_[kind]);
  }
}

void ProcessOutput::SealAndShrink(bool all) {
  Seal(~abi::KindSet{0});
  for (const std::unique_ptr<Column>& column : columns_) {
    if (column && (!std::exchange(column->was_used, false) || all)) column->records = {};
  }
}

void ProcessOutput::SealColumn(Column& column) {
  capture::RecordList& records = column.records;
  if (records.empty()) return;
  column.was_used = true;
  AddToCapture();
  std::string block = capture::MakeRecordBlock(capture::ColumnEncoder::OfThisThread(),
                                               *column.schema, description_.key(), records);
  if (column.buffer == nullptr) {
    if (!store_.StoreInCatalog(std::move(block), share_)) AddGap(v1::GAP_OVER_QUOTA);
    return records.Clear();
  }
  Seal(~capture::EventKinds());  // Names precede the records that need them.
  const v1::KindCount unfinished = std::exchange(column.unfinished, {});
  v1::KindCount& count = column.count;
  if (store_.StoreEvents(column.schema->kind, std::move(block), share_)) {
    count.set_delivered(count.delivered() + records.count());
    count.set_in_flight(count.in_flight() + unfinished.in_flight());
    count.set_completion_not_seen(count.completion_not_seen() + unfinished.completion_not_seen());
    count.set_untimed(count.untimed() + unfinished.untimed());
  } else {
    count.set_dropped(count.dropped() + records.count());
    column.buffer->CountDrops(records.count());
  }
  records.Clear();
}

void ProcessOutput::CountDrops(unsigned kind, uint64_t count) {
  Column& column = ColumnOf(kind);
  column.count.set_dropped(column.count.dropped() + count);
  column.buffer->CountDrops(count);
}

void ProcessOutput::CountAsDropped(uint16_t kind, uint64_t count) {
  v1::KindCount& counted = ColumnOf(kind).count;
  counted.set_delivered(counted.delivered() - count);
  CountDrops(kind, count);
}

void ProcessOutput::AddGap(v1::Gap gap) {
  if (std::ranges::count(gaps_, gap) == 0) gaps_.push_back(gap);
}

v1::ProcessAccount ProcessOutput::Describe() const {
  v1::ProcessAccount account;
  *account.mutable_process() = description_;
  // The account names thousands of processes, and their blocks say the rest.
  account.mutable_process()->clear_command();
  for (const std::unique_ptr<Column>& column : columns_) {
    const uint64_t produced = column ? column->count.delivered() + column->count.dropped() : 0;
    if (produced == 0) continue;
    v1::KindCount& added = *account.add_counts() = column->count;
    added.set_kind(static_cast<v1::Kind>(column->schema->kind));
    added.set_produced(produced);
  }
  for (const v1::Gap gap : gaps_) account.add_gaps(gap);
  return account;
}

uint64_t ProcessOutput::bytes() const {
  uint64_t bytes = 0;
  for (const std::unique_ptr<Column>& column : columns_) {
    if (column) bytes += sizeof *column + column->records.capacity();
  }
  return bytes;
}

}  // namespace rocprofd::daemon
