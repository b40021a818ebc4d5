#include "daemon/producers/live_catalog.h"

#include <cstddef>

#include "daemon/producers/name_key.h"

namespace rocprofd::daemon {
namespace {

constexpr size_t kGroupOverheadBytes = 256;

uint64_t GroupOf(const rocprofd_record_t& record) {
  if (record.kind != ROCPROFD_KIND_KERNEL_SYMBOL) return NameKey(record);
  return NameKey(ROCPROFD_KIND_CODE_OBJECT,
                 abi::As<rocprofd_kernel_symbol_t>(record).code_object_id);
}

}  // namespace

bool LiveCatalog::Apply(const rocprofd_record_t& record) {
  if (record.operation == ROCPROFD_DESTROYED) {
    if (const auto group = groups_.extract(GroupOf(record))) {
      memory_.Set(memory_.bytes() - group.mapped().bytes() - kGroupOverheadBytes);
    }
    return true;
  }
  if (memory_.bytes() >= kMaxBytes || memory_.IsOverQuota()) {
    is_partial_ = true;
    return false;
  }
  const auto [group, is_new] = groups_.try_emplace(GroupOf(record));
  group->second.Append(record);
  memory_.Set(memory_.bytes() + abi::TotalSize(record) + (is_new ? kGroupOverheadBytes : 0));
  return true;
}

const rocprofd_record_t* LiveCatalog::Cursor::Next() {
  for (; next_ == end_of_group_; ++next_group_) {
    if (next_group_ == end_) return nullptr;
    next_ = next_group_->second.begin();
    end_of_group_ = next_group_->second.end();
  }
  return &*next_++;
}

void LiveCatalog::Clear() {
  groups_.clear();
  memory_.Set(0);
  is_partial_ = false;
}

uint64_t CatalogKey(const rocprofd_record_t& record) {
  return uint64_t{record.operation} << 48 | NameKey(record);
}

}  // namespace rocprofd::daemon
