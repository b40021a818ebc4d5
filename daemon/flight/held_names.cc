#include "daemon/flight/held_names.h"

#include <absl/container/flat_hash_set.h>

#include "base/units.h"
#include "daemon/producers/name_key.h"

namespace rocprofd::daemon {
namespace {

// Names and dispatches travel in different rings, so either may be read this much after the other.
constexpr uint64_t kGraceNs = kSecond;
constexpr size_t kEntryOverheadBytes = 256;

void Charge(Name& name, size_t bytes) {
  name.bytes += bytes;
  *name.tally += bytes;
}

}  // namespace

Name::~Name() { *tally -= bytes; }

void HeldNames::Add(const rocprofd_record_t& record, uint64_t now_ns) {
  const bool ends = record.operation == ROCPROFD_DESTROYED;
  if (ends && !entries_.contains(NameKey(record))) return;
  const std::shared_ptr<Name> name = Insert(NameKey(record));
  if (name->records.count() != (ends ? 1 : 0)) return;
  name->records.Reserve(name->records.bytes() + abi::TotalSize(record));
  Charge(*name, abi::TotalSize(name->records.Append(record)));

  if (ends) {
    for (const uint32_t kernel_id : name->kernel_ids)
      Destroy(NameKey(ROCPROFD_KIND_KERNEL_SYMBOL, kernel_id), now_ns);
    Destroy(NameKey(record), now_ns);
  } else if (record.kind == ROCPROFD_KIND_KERNEL_SYMBOL) {
    const auto& symbol = abi::As<rocprofd_kernel_symbol_t>(record);
    const std::shared_ptr<Name> code_object =
        Await(NameKey(ROCPROFD_KIND_CODE_OBJECT, symbol.code_object_id), now_ns);
    code_object->kernel_ids.push_back(symbol.kernel_id);
    name->code_object = code_object;
  }
}

Names HeldNames::Of(const capture::RecordList& dispatches, uint64_t now_ns) {
  absl::flat_hash_set<uint64_t> seen;
  Names names;
  auto add = [&](unsigned kind, uint32_t id) {
    if (seen.insert(NameKey(kind, id)).second) names.push_back(Await(NameKey(kind, id), now_ns));
  };
  for (const rocprofd_record_t& record : dispatches) {
    add(ROCPROFD_KIND_KERNEL_SYMBOL, abi::As<rocprofd_dispatch_t>(record).kernel_id);
    add(ROCPROFD_KIND_QUEUE, abi::As<rocprofd_dispatch_t>(record).queue_id);
  }
  names.shrink_to_fit();
  return names;
}

Names HeldNames::Queues() const {
  Names queues;
  for (const auto& [key, entry] : entries_) {
    if (key >> 32 == ROCPROFD_KIND_QUEUE && !entry.destroyed) queues.push_back(entry.name);
  }
  return queues;
}

bool HeldNames::HasLeavers(uint64_t now_ns) const {
  return !leavers_.empty() && leavers_.front().due_ns <= now_ns;
}

void HeldNames::ReleaseLeavers(const Names& in_use, uint64_t now_ns) {
  const absl::flat_hash_set<std::shared_ptr<const Name>> kept(in_use.begin(), in_use.end());
  for (; HasLeavers(now_ns); leavers_.pop_front()) {
    const auto found = entries_.find(leavers_.front().key);
    if (found == entries_.end()) continue;
    const Entry& entry = found->second;
    if (!entry.destroyed && !entry.name->records.empty()) continue;  // It has come since.
    if (kept.contains(entry.name)) {
      leavers_.push_back({found->first, now_ns + kGraceNs});
    } else {
      Release(*entry.name);
      entries_.erase(found);
    }
  }
}

void HeldNames::ReleaseAll() {
  for (const auto& [key, entry] : entries_) Release(*entry.name);
  entries_ = absl::flat_hash_map<uint64_t, Entry>();
  leavers_ = {};
}

std::shared_ptr<Name> HeldNames::Insert(uint64_t key) {
  std::shared_ptr<Name>& name = entries_[key].name;
  if (!name) {
    name = std::make_shared<Name>();
    name->tally = loaded_bytes_;
    Charge(*name, kEntryOverheadBytes);
  }
  return name;
}

// An absent name gets an empty entry, which leaves again unless its record comes.
std::shared_ptr<Name> HeldNames::Await(uint64_t key, uint64_t now_ns) {
  if (!entries_.contains(key)) leavers_.push_back({key, now_ns + kGraceNs});
  return Insert(key);
}

void HeldNames::Destroy(uint64_t key, uint64_t now_ns) {
  const auto found = entries_.find(key);
  if (found == entries_.end()) return;
  found->second.destroyed = true;
  leavers_.push_back({key, now_ns + kGraceNs});
}

void HeldNames::Release(Name& name) {
  *loaded_bytes_ -= name.bytes;
  *released_bytes_ += name.bytes;
  name.tally = released_bytes_;
  name.kernel_ids = std::vector<uint32_t>();
}

}  // namespace rocprofd::daemon
