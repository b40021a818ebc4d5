// Where each function lies in the dispatch tables of ROCm 5.2 to 10.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "rocprofd/abi/functions.h"

namespace rocprofd::agent {

// Begins each of the runtime's tables. Pointers follow it, up to `bytes`.
struct TableHeader {
  uint32_t major;
  uint32_t bytes;
  uint32_t step;
  uint32_t reserved;

  size_t slot_count() const {
    return bytes < sizeof *this ? 0 : (bytes - sizeof *this) / sizeof(void*);
  }
  void** slots() { return reinterpret_cast<void**>(this + 1); }
};

// A view of the tables that the runtime passes to OnLoad.
class TableLayout {
 public:
  explicit TableLayout(TableHeader* root) : root_(root) {}

  // Returns an empty text if we know these tables. No other method may be called if we do not.
  std::string WhyUnknown() const;

  // Returns null if this runtime lacks the function.
  void** SlotOf(const abi::Function& function) const;
  // The callbacks through which the runtime tells tools of scratch memory. ScratchSlots() returns
  // null before ROCm 6.2.
  static constexpr size_t kScratchSlots = 6;
  void** ScratchSlots() const;

  // Whether the runtime has functions, or a step of its tables, that are newer than our list.
  bool IsNewerThanKnown() const;
  // From ROCm 6.0, an intercept queue knows marker packets, and a handler may write more than once.
  bool HasModernInterceptQueues() const;

 private:
  TableHeader* Of(abi::Table table) const;

  TableHeader* const root_;
};

}  // namespace rocprofd::agent
