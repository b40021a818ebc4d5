// Packs counters into the groups that the hardware can count in one pass. Whoever makes a plan owns
// a Packer, on one thread.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <vector>

#include "counters/evaluator.h"

namespace rocprofd::counters {

class Packer {
 public:
  // Indices of a plan's raw counters, in ascending order.
  using Counters = std::vector<uint32_t>;

  // Its plan has no groups yet.
  explicit Packer(const Evaluator& evaluator) : evaluator_(evaluator) {}

  // Puts what these definitions need into new groups.
  void AddApart(std::span<const uint32_t> definitions) { Add(definitions, groups_.size()); }
  // The same, but it fills up the earlier groups first.
  void AddAnywhere(std::span<const uint32_t> definitions) { Add(definitions, 0); }

  // It stops adding once there are more than kMaxGroups.
  const std::vector<Counters>& groups() const { return groups_; }

 private:
  void Add(std::span<const uint32_t> definitions, size_t first_group);
  void Split(uint32_t definition, std::set<uint32_t>& seen, std::vector<Counters>& units) const;
  bool Fits(const Counters& counters) const;

  const Evaluator& evaluator_;
  std::vector<Counters> groups_;
};

}  // namespace rocprofd::counters
