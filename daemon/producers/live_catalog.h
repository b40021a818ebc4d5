#pragma once

#include <cstdint>
#include <map>

#include "capture/record_list.h"
#include "daemon/tenants/ledger.h"

namespace rocprofd::daemon {

// The queues, code objects and kernels that a process has now, for a session that joins another.
class LiveCatalog {
  // What is destroyed together: a queue, or a code object and its kernels.
  using Groups = std::map<uint64_t, capture::RecordList>;

 public:
  static constexpr size_t kMaxBytes = 256 << 20;

  // Goes through the records, for as long as the catalog does not change.
  class Cursor {
   public:
    explicit Cursor(const LiveCatalog& catalog)
        : next_group_(catalog.groups_.begin()), end_(catalog.groups_.end()) {}

    // Null at the end.
    const rocprofd_record_t* Next();

   private:
    Groups::const_iterator next_group_;
    Groups::const_iterator end_;
    capture::RecordList::Iterator next_;
    capture::RecordList::Iterator end_of_group_;
  };

  LiveCatalog(Ledger& ledger, const Tenant& owner) : memory_(ledger, owner) {}

  // False if the catalog, or its owner's quota, is full.
  bool Apply(const rocprofd_record_t& record);
  // Whether Apply() has refused anything since the last Clear().
  bool is_partial() const { return is_partial_; }
  void Clear();

 private:
  Groups groups_;
  MemoryCharge memory_;
  bool is_partial_ = false;
};

// Is the same for two catalog records only if they say the same thing.
uint64_t CatalogKey(const rocprofd_record_t& record);

}  // namespace rocprofd::daemon
