#pragma once

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

#include "client/analysis/process.h"

namespace rocprofd::analysis {

// Counts up from 0.
using NameId = uint32_t;

// Numbers the names of events. Equal names have equal ids, in every process.
class NameTable {
 public:
  // A program may put a counter in its markers' texts. Texts beyond this many share one name.
  static constexpr size_t kMaxMarkerTexts = 10'000;
  static constexpr std::string_view kOtherMarkers = "(other markers)";

  NameId IdOf(const Process& process, const rocprofd_record_t& record);
  const std::string& operator[](NameId id) const { return names_[id]; }

 private:
  NameId Intern(std::string_view name);
  NameId InternMarker(std::string_view text);

  std::deque<std::string> names_;
  absl::flat_hash_map<std::string_view, NameId> by_text_;
  // By a kernel's process and id, or by another event's kind and operation.
  absl::flat_hash_map<uint64_t, NameId> kernels_, operations_;
  size_t marker_texts_ = 0;
};

// A name for a narrow column: printable, and if need be without its parameters and its tail.
std::string ShortName(std::string_view name, size_t width = 72);

}  // namespace rocprofd::analysis
