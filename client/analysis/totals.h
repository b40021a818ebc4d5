#pragma once

#include <memory>
#include <string>
#include <vector>

#include "client/analysis/distribution.h"
#include "client/analysis/name_table.h"

namespace rocprofd::analysis {

// The timed events of one kind and one name.
struct Total {
  std::string name;
  Distribution durations;
  // Of copies and allocations.
  uint64_t bytes = 0;
  // Of kernels: for how long the GPU had been idle when each one started, where that is known.
  Moments idle_before;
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

}  // namespace rocprofd::analysis
