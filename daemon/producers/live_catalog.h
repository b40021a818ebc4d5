#pragma once

#include <absl/functional/function_ref.h>

#include <cstdint>
#include <map>

#include "capture/record_list.h"

namespace rocprofd::daemon {

// The queues, code objects and kernels that a process has now, for a session that joins another.
class LiveCatalog {
 public:
  static constexpr size_t kMaxBytes = 256 << 20;

  // `record` has this build's size. False if the catalog is full.
  bool Apply(const rocprofd_record_t& record);
  void ForEach(absl::FunctionRef<void(const rocprofd_record_t&)> visit) const;
  void Clear();

 private:
  // What is destroyed together: a queue, or a code object and its kernels.
  std::map<uint64_t, capture::RecordList> groups_;
  size_t bytes_ = 0;
};

// Is the same for two catalog records only if they say the same thing.
uint64_t CatalogKey(const rocprofd_record_t& record);

}  // namespace rocprofd::daemon
