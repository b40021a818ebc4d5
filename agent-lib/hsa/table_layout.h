// Where each function lies in the dispatch tables of ROCm 5.2 to 7.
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

  // Empty if we know these tables. Nothing else here may be used otherwise.
  std::string WhyUnknown() const;

  // Null if this runtime lacks the function.
  void** SlotOf(const abi::Function& function) const;
  // The same for a function that AMD appended after our list, known by its place in the table.
  void** UnlistedAmdSlot(size_t slot) const;

  // Whether an intercept queue must be shown one packet at a time; see QueuePacer.
  bool InterceptQueuesOverflow() const;

 private:
  TableHeader* Of(abi::Table table) const;

  TableHeader* const root_;
};

}  // namespace rocprofd::agent
