#include "daemon/process/catalog.h"

#include <algorithm>

namespace rocprofd::daemon {
namespace {

// A program that keeps making queues or threads must not grow for as long as its history lasts.
constexpr size_t kMaxDestroyedKept = 4096;

const rocprofd_code_object_t& CodeOf(const Name& name) {
  return abi::As<rocprofd_code_object_t>(name.record());
}

}  // namespace

NamePtr Catalog::Add(const rocprofd_record_t& record, uint64_t now_ns) {
  const uint64_t key = NameKey(record);
  Entries& entries = EntriesOf(key);
  const auto found = entries.find(key);
  if (record.operation == ROCPROFD_DESTROYED) {
    if (found == entries.end() || found->second.destruction) return nullptr;
    found->second.unloaded_ns = now_ns;
    has_unloaded_ = true;
    return found->second.destruction = std::make_shared<Name>(record, nullptr, tally_);
  }
  if (found != entries.end() && !found->second.destruction) {
    found->second.unloaded_ns = kNever;
    return nullptr;
  }
  NamePtr code_object;
  if (record.kind == ROCPROFD_KIND_KERNEL_SYMBOL) {
    code_object = Find(NameKey(ROCPROFD_KIND_CODE_OBJECT,
                               abi::As<rocprofd_kernel_symbol_t>(record).code_object_id));
  }
  const NamePtr name = std::make_shared<Name>(record, std::move(code_object), tally_);
  entries[key] = {name};
  if (record.kind == ROCPROFD_KIND_CODE_OBJECT) IndexCode(name);
  return name;
}

void Catalog::Adopt(const NamePtr& name) {
  Entry& entry = EntriesOf(name->key())[name->key()];
  if (name->record().operation != ROCPROFD_DESTROYED) {
    entry.creation = name;
  } else {
    entry.destruction = name;
  }
}

// A later code object takes the addresses of an earlier one.
void Catalog::IndexCode(const NamePtr& code_object) {
  const uint64_t base = CodeOf(*code_object).load_base, end = base + CodeOf(*code_object).load_size;
  auto next = code_by_end_address_.upper_bound(base);
  while (next != code_by_end_address_.end() && CodeOf(*next->second).load_base < end) {
    next = code_by_end_address_.erase(next);
  }
  code_by_end_address_[end] = code_object;
}

void Catalog::MarkAllUnloaded(uint64_t now_ns) {
  for (Entries* entries : {&of_code_, &others_}) {
    for (auto& [key, entry] : *entries) entry.unloaded_ns = std::min(entry.unloaded_ns, now_ns);
    has_unloaded_ |= !entries->empty();
  }
}

void Catalog::Clear() {
  of_code_ = Entries();
  others_ = Entries();
  code_by_end_address_.clear();
  has_unloaded_ = false;
}

const Catalog::Entry* Catalog::FindEntry(uint64_t key) const {
  const Entries& entries = IsOfCode(key >> 32) ? of_code_ : others_;
  const auto found = entries.find(key);
  return found != entries.end() ? &found->second : nullptr;
}

NamePtr Catalog::Find(uint64_t key) const {
  const Entry* entry = FindEntry(key);
  return entry != nullptr ? entry->creation : nullptr;
}

NamePtr Catalog::FindDestruction(uint64_t key) const {
  const Entry* entry = FindEntry(key);
  return entry != nullptr ? entry->destruction : nullptr;
}

NamePtr Catalog::FindCodeAt(uint64_t address) const {
  const auto found = code_by_end_address_.upper_bound(address);
  const bool holds_it =
      found != code_by_end_address_.end() && CodeOf(*found->second).load_base <= address;
  return holds_it ? found->second : nullptr;
}

std::vector<NamePtr> Catalog::OtherNames(uint64_t since_ns) const {
  std::vector<NamePtr> names;
  for (const auto& [key, entry] : others_) {
    if (entry.unloaded_ns < since_ns) continue;
    if (entry.creation) names.push_back(entry.creation);
    if (entry.destruction) names.push_back(entry.destruction);
  }
  std::ranges::stable_sort(names, {}, &Name::key);
  return names;
}

void Catalog::Sweep(uint64_t before_ns, const absl::flat_hash_set<uint32_t>& kernels_in_use,
                    uint64_t history_ns) {
  // A kernel ends with its code object.
  for (auto& [key, entry] : of_code_) {
    const NamePtr& code_object = entry.creation->code_object();
    const Entry* of_code_object = code_object ? FindEntry(code_object->key()) : nullptr;
    if (of_code_object != nullptr && of_code_object->destruction) {
      entry.unloaded_ns = std::min(entry.unloaded_ns, of_code_object->unloaded_ns);
    }
  }
  has_unloaded_ = false;
  absl::erase_if(of_code_, [&](const auto& item) {
    const auto& [key, entry] = item;
    const bool is_in_use = key >> 32 == ROCPROFD_KIND_KERNEL_SYMBOL &&
                           kernels_in_use.contains(static_cast<uint32_t>(key));
    const bool goes = entry.unloaded_ns < before_ns && !is_in_use;
    has_unloaded_ |= !goes && entry.unloaded_ns != kNever;
    return goes;
  });
  if (of_code_.size() < of_code_.capacity() / 4) of_code_.rehash(0);
  std::erase_if(code_by_end_address_,
                [&](const auto& item) { return Find(item.second->key()) != item.second; });

  std::vector<uint64_t> times;
  for (const auto& [key, entry] : others_) {
    if (entry.unloaded_ns != kNever) times.push_back(entry.unloaded_ns);
  }
  if (times.size() > kMaxDestroyedKept) {
    const auto oldest_kept = times.end() - kMaxDestroyedKept;
    std::ranges::nth_element(times, oldest_kept);
    history_ns = std::max(history_ns, *oldest_kept);
  }
  absl::erase_if(others_, [&](const auto& item) {
    const bool goes = item.second.unloaded_ns < std::min(before_ns, history_ns);
    has_unloaded_ |= !goes && item.second.unloaded_ns != kNever;
    return goes;
  });
}

}  // namespace rocprofd::daemon
