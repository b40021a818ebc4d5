// The sums of events by name, and of kernels by family. The report's builder owns them while they
// grow, on its own thread.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/analysis/distribution.h"
#include "client/analysis/kernel_family.h"
#include "client/analysis/name_table.h"

namespace rocprofd::analysis {

// The timed events of one kind and one name.
struct Total {
  std::string name;
  Distribution durations;
  // Of kernels: for how long the GPU had been idle when each one started, where that is known.
  Moments idle_before;
  // Of kernels: the family, and the time after their GPU's start-up.
  Family family = Family::kOther;
  uint64_t steady_ns = 0;
  // Of copies and of the allocations that succeeded.
  uint64_t bytes = 0;
  // Of allocations and HIP calls: how many failed for want of memory.
  uint64_t out_of_memory = 0;
  // Of marker ranges: the kernels that were launched inside them. Of copies: those that made some.
  uint64_t kernel_calls = 0;
  uint64_t kernel_ns = 0;
};

// The totals of one kind, while they are being added up.
class Totals {
 public:
  // The result stays where it is until Finish().
  Total& operator[](NameId name) {
    if (name >= totals_.size()) totals_.resize(name + 1);
    if (!totals_[name]) totals_[name] = std::make_unique<Total>();
    return *totals_[name];
  }

  // Names them, and puts the longest first.
  std::vector<Total> Finish(const NameTable& names) &&;

 private:
  std::vector<std::unique_ptr<Total>> totals_;
};

Moments Sum(const std::vector<Total>& totals);

struct FamilyTotal {
  Family family;
  uint64_t kernels = 0;  // With different names.
  uint64_t calls = 0;
  uint64_t ns = 0;
  uint64_t steady_ns = 0;
};

// The longest first.
std::vector<FamilyTotal> SumByFamily(const std::vector<Total>& kernels);

}  // namespace rocprofd::analysis
