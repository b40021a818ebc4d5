#include "daemon/sessions/stored_names.h"

namespace rocprofd::daemon {
namespace {

// An agent may make ids and addresses up.
constexpr size_t kMaxAwaitedKeys = 1 << 20;
constexpr size_t kMaxAwaitedAddresses = 4096;

}  // namespace

void StoredNames::UseKey(uint64_t key, const Catalog* names) {
  if (states_.contains(key)) return;
  if (const NamePtr name = names != nullptr ? names->Find(key) : nullptr) return Use(name, names);
  if (states_.size() < kMaxAwaitedKeys) states_[key] = State::kAwaited;
}

void StoredNames::UseAddress(uint64_t address, const Catalog* names) {
  if (names == nullptr) return;
  if (const NamePtr code_object = names->FindCodeAt(address)) return Use(code_object, names);
  if (awaited_addresses_.size() < kMaxAwaitedAddresses) awaited_addresses_.insert(address);
}

void StoredNames::Use(const NamePtr& name, const Catalog* names) {
  const uint64_t key = name->key();
  const bool is_creation = name->record().operation != ROCPROFD_DESTROYED;
  if (name->code_object()) Use(name->code_object(), names);
  State& state = states_[key];
  if (state != (is_creation ? State::kAwaited : State::kCreated)) return;
  state = is_creation ? State::kCreated : State::kDestroyed;
  store_(name->record());
  if (!is_creation) return;
  if (name->record().kind == ROCPROFD_KIND_CODE_OBJECT)
    new_code_.push_back(static_cast<uint32_t>(key));
  if (const NamePtr end = names != nullptr ? names->FindDestruction(key) : nullptr) Use(end, names);
}

void StoredNames::OnName(const NamePtr& name, const Catalog* names) {
  const rocprofd_record_t& record = name->record();
  bool is_used = !IsOfCode(record.kind) || states_.contains(name->key());
  if (record.kind == ROCPROFD_KIND_CODE_OBJECT && record.operation != ROCPROFD_DESTROYED) {
    const auto& code = abi::As<rocprofd_code_object_t>(record);
    auto next = awaited_addresses_.lower_bound(code.load_base);
    for (; next != awaited_addresses_.end() && *next - code.load_base < code.load_size;
         is_used = true)
      next = awaited_addresses_.erase(next);
  }
  if (is_used) Use(name, names);
}

size_t StoredNames::bytes() const {
  return states_.capacity() * 2 * sizeof(uint64_t) + awaited_addresses_.size() * 48;
}

}  // namespace rocprofd::daemon
