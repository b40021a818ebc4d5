// Which of one process's names a session has stored. It stores a kernel or a code object only once
// a record uses it. Its Recording owns it, on the event loop's thread.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <functional>
#include <set>

#include "daemon/process/catalog.h"

namespace rocprofd::daemon {

class StoredNames {
 public:
  using Store = std::function<void(const rocprofd_record_t&)>;

  explicit StoredNames(Store store) : store_(std::move(store)) {}

  // `names` may be null. A name that it lacks is stored when it arrives.
  void UseKernel(uint32_t kernel_id, const Catalog* names) {
    if (std::exchange(last_kernel_id_, kernel_id) != kernel_id)
      UseKey(NameKey(ROCPROFD_KIND_KERNEL_SYMBOL, kernel_id), names);
  }
  void UseKey(uint64_t key, const Catalog* names);
  void UseAddress(uint64_t address, const Catalog* names);
  // Stores the name, and its code object.
  void Use(const NamePtr& name, const Catalog* names);
  // Receives each creation and destruction that the catalog learns of.
  void OnName(const NamePtr& name, const Catalog* names);

  // The code objects that have been stored since the last call.
  std::vector<uint32_t> TakeNewCode() { return std::exchange(new_code_, {}); }
  bool has_new_code() const { return !new_code_.empty(); }
  size_t bytes() const;

 private:
  enum class State : uint8_t { kAwaited, kCreated, kDestroyed };

  const Store store_;
  absl::flat_hash_map<uint64_t, State> states_;  // By key.
  std::set<uint64_t> awaited_addresses_;
  uint32_t last_kernel_id_ = 0;
  std::vector<uint32_t> new_code_;
};

}  // namespace rocprofd::daemon
