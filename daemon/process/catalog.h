// The names that one process's records refer to, by id. Its Process owns it, on the event loop's
// thread; a snapshot makes one of its own from the same names.
//
// A name is listed while the process has it loaded, and after that until no more records can refer
// to it.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <map>
#include <vector>

#include "daemon/process/name.h"
#include "daemon/runtime/clock.h"

namespace rocprofd::daemon {

class Catalog {
 public:
  static constexpr uint64_t kMaxBytes = 256 * kMB;

  // Takes a creation or a destruction. Returns null if the catalog knew of it already.
  NamePtr Add(const rocprofd_record_t& record, uint64_t now_ns);
  // Lists a name of another catalog.
  void Adopt(const NamePtr& name);
  // Marks every name as unloaded. A process that lives on then sends again the names that it still
  // has.
  void MarkAllUnloaded(uint64_t now_ns);
  void Clear();

  // Each lookup returns null if there is no such name.
  NamePtr Find(uint64_t key) const;
  NamePtr FindKernel(uint32_t id) const { return Find(NameKey(ROCPROFD_KIND_KERNEL_SYMBOL, id)); }
  NamePtr FindDestruction(uint64_t key) const;
  NamePtr FindCodeAt(uint64_t address) const;
  // The creations and destructions of all but kernels and code objects, that existed at `since_ns`
  // or later.
  std::vector<NamePtr> OtherNames(uint64_t since_ns) const;

  bool has_unloaded() const { return has_unloaded_; }
  // Unlists what was unloaded before `before_ns`, but for `kernels_in_use`. Names that are not of
  // code stay for as long as the history reaches, which is to `history_ns`.
  void Sweep(uint64_t before_ns, const absl::flat_hash_set<uint32_t>& kernels_in_use,
             uint64_t history_ns);

  // The count includes names that are no longer listed, but that others still hold.
  uint64_t bytes() const { return *tally_; }

 private:
  struct Entry {
    NamePtr creation;
    NamePtr destruction;
    uint64_t unloaded_ns = kNever;
  };
  using Entries = absl::flat_hash_map<uint64_t, Entry>;

  Entries& EntriesOf(uint64_t key) { return IsOfCode(key >> 32) ? of_code_ : others_; }
  const Entry* FindEntry(uint64_t key) const;
  void IndexCode(const NamePtr& code_object);

  Name::Tally tally_ = std::make_shared<std::atomic<uint64_t>>();
  Entries of_code_;
  Entries others_;
  std::map<uint64_t, NamePtr> code_by_end_address_;
  bool has_unloaded_ = false;
};

}  // namespace rocprofd::daemon
