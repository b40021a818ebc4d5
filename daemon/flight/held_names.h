#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "capture/record_list.h"

namespace rocprofd::daemon {

// The catalog's records of one queue, code object or kernel.
struct Name {
  ~Name();

  capture::RecordList records;              // Its creation and its end, as far as they have come.
  std::shared_ptr<const Name> code_object;  // A kernel's.
  std::vector<uint32_t> kernel_ids;         // A code object's.
  size_t bytes = 0;
  std::shared_ptr<size_t> tally;  // Where those bytes are counted.
};

using Names = std::vector<std::shared_ptr<const Name>>;

// What one process's dispatches refer to. Whatever the process has loaded is here. Once that is
// gone, a name lives only as long as a block of records shares it.
class HeldNames {
 public:
  // `record` may have come before.
  void Add(const rocprofd_record_t& record, uint64_t now_ns);

  // The kernels and queues of `dispatches`. A name that is still on its way is filled in later.
  Names Of(const capture::RecordList& dispatches, uint64_t now_ns);
  Names Queues() const;

  // Whether something has been gone for so long that no more of its dispatches can arrive.
  bool HasLeavers(uint64_t now_ns) const;
  // Lets go of those, except for what is `in_use` by work that has yet to reach a block.
  void ReleaseLeavers(const Names& in_use, uint64_t now_ns);
  void ReleaseAll();

  size_t loaded_bytes() const { return *loaded_bytes_; }
  // Of the names that only blocks keep alive.
  size_t released_bytes() const { return *released_bytes_; }

 private:
  struct Entry {
    std::shared_ptr<Name> name;
    bool destroyed = false;
  };
  struct Leaver {
    uint64_t key;
    uint64_t due_ns;
  };

  std::shared_ptr<Name> Insert(uint64_t key);
  std::shared_ptr<Name> Await(uint64_t key, uint64_t now_ns);
  void Destroy(uint64_t key, uint64_t now_ns);
  void Release(Name& name);

  const std::shared_ptr<size_t> loaded_bytes_ = std::make_shared<size_t>();
  const std::shared_ptr<size_t> released_bytes_ = std::make_shared<size_t>();
  absl::flat_hash_map<uint64_t, Entry> entries_;  // By kind and id.
  std::deque<Leaver> leavers_;                    // Destroyed, or referred to and not yet created.
};

}  // namespace rocprofd::daemon
