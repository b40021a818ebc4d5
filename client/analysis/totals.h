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
  // For kernels, how long the GPU had been idle when each one started, where that is known.
  Moments idle_before;
  // For kernels, the family, and their time after their GPU's start-up.
  Family family = Family::kOther;
  uint64_t steady_ns = 0;
  // The bytes of copies, and of the allocations that succeeded.
  uint64_t bytes = 0;
  // How many allocations or HIP calls failed for want of memory.
  uint64_t out_of_memory = 0;
  // The kernels that were launched inside marker ranges, or that made copies.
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

  // Returns the totals with their names, the longest first.
  std::vector<Total> Finish(const NameTable& names) &&;

 private:
  std::vector<std::unique_ptr<Total>> totals_;
};

Moments Sum(const std::vector<Total>& totals);

struct FamilyTotal {
  Family family;
  uint64_t kernels = 0;  // How many different kernels it has.
  uint64_t calls = 0;
  uint64_t ns = 0;
  uint64_t steady_ns = 0;
};

// Returns the families, the longest first.
std::vector<FamilyTotal> SumByFamily(const std::vector<Total>& kernels);

}  // namespace rocprofd::analysis
