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

  // The evaluator's plan must have no groups yet.
  explicit Packer(const Evaluator& evaluator) : evaluator_(evaluator) {}

  // Puts the counters that the definitions need into new groups.
  void AddApart(std::span<const uint32_t> definitions) { Add(definitions, groups_.size()); }
  // Fills up the earlier groups with the counters before it makes new groups.
  void AddAnywhere(std::span<const uint32_t> definitions) { Add(definitions, 0); }

  // The packer stops adding counters once there are more than kMaxGroups groups.
  const std::vector<Counters>& groups() const { return groups_; }

 private:
  void Add(std::span<const uint32_t> definitions, size_t first_group);
  void Split(uint32_t definition, std::set<uint32_t>& seen, std::vector<Counters>& units) const;
  bool Fits(const Counters& counters) const;

  const Evaluator& evaluator_;
  std::vector<Counters> groups_;
};

}  // namespace rocprofd::counters
