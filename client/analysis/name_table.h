// Numbers the names of events. Equal names have equal ids, in every process. A CaptureView owns
// one, on the thread that reads it.
#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "client/analysis/process.h"

namespace rocprofd::analysis {

// Ids count up from 0.
using NameId = uint32_t;

class NameTable {
 public:
  // A program may put a counter in its markers' texts. Texts beyond this many share one name.
  static constexpr size_t kMaxMarkerTexts = 10'000;
  static constexpr std::string_view kOtherMarkers = "(other markers)";

  NameId IdOf(const Process& process, const rocprofd_record_t& record) {
    if (record.kind == ROCPROFD_KIND_MARKER) return InternMarker(abi::DataOf(record));
    const uint64_t key = record.kind == ROCPROFD_KIND_KERNEL_DISPATCH
                             ? kKernelKey | uint64_t{process.index} << 32 |
                                   abi::As<rocprofd_dispatch_t>(record).kernel_id
                             : uint64_t{record.kind} << 32 | record.operation;
    Recent& recent = recent_[(key + (key >> 32) * kSpread) % std::size(recent_)];
    if (recent.key != key) recent = {key, LookUp(key, process, record)};
    return recent.id;
  }
  const std::string& operator[](NameId id) const { return names_[id]; }

 private:
  // A key is a kernel's process and id, or another event's kind and operation. None is 0.
  static constexpr uint64_t kKernelKey = uint64_t{1} << 63;

  // Keeps the ids of different processes apart in the cache.
  static constexpr uint64_t kSpread = 521;

  struct Recent {
    uint64_t key = 0;
    NameId id = 0;
  };

  NameId LookUp(uint64_t key, const Process& process, const rocprofd_record_t& record);
  NameId Intern(std::string_view name);
  NameId InternMarker(std::string_view text);

  std::deque<std::string> names_;
  absl::flat_hash_map<std::string_view, NameId> by_text_;
  absl::flat_hash_map<uint64_t, NameId> by_key_;
  Recent recent_[4096];  // Saves hashing for nearly every record.
  size_t marker_texts_ = 0;
};

}  // namespace rocprofd::analysis
