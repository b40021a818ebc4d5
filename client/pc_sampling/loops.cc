// A depth-first search finds the edges that close a cycle, and their targets are the headers. Inner
// loops are then collapsed into their headers before outer ones are looked for, as Havlak does.

#include "client/pc_sampling/loops.h"

#include <cstdint>
#include <numeric>
#include <ranges>

namespace rocprofd::analysis {
namespace {

class LoopFinder {
 public:
  explicit LoopFinder(std::span<const Successors> instructions)
      : instructions_(instructions), nodes_(instructions.size()), outermost_(instructions.size()) {
    std::iota(outermost_.begin(), outermost_.end(), 0);
    // Code that only a computed jump leads to has loops as well.
    for (size_t root = 0; root < nodes_.size(); ++root) Search(root);
    for (const size_t header : preorder_ | std::views::reverse) Collapse(header);
  }

  LoopNest Nest() {
    LoopNest nest;
    for (size_t index = 0; index < nodes_.size(); ++index) {
      const Node& node = nodes_[index];
      nest.innermost.push_back(Number(node.is_header ? index : node.header, nest));
    }
    return nest;
  }

 private:
  static constexpr size_t kUnvisited = SIZE_MAX;

  struct Node {
    std::vector<size_t> predecessors;
    // Its descendants are those that were entered from `entered` until `left`.
    size_t entered = kUnvisited;
    size_t left = kUnvisited;
    bool is_header = false;
    std::optional<size_t> header;  // Of the loop around it, or around the loop that it heads.
    std::optional<size_t> loop;    // The number of the loop that it heads.
  };

  // Searches depth first without recursion, since a kernel may have 100,000 instructions in a row.
  void Search(size_t root) {
    std::vector<std::pair<size_t, bool>> stack = {{root, false}};
    while (!stack.empty()) {
      const auto [index, is_leaving] = stack.back();
      stack.pop_back();
      Node& node = nodes_[index];
      if (is_leaving) node.left = preorder_.size();
      if (node.entered != kUnvisited) continue;
      node.entered = preorder_.size();
      preorder_.push_back(index);
      stack.emplace_back(index, true);
      const Successors& next = instructions_[index];
      for (const size_t successor :
           {next.target.value_or(SIZE_MAX), next.falls_through ? index + 1 : SIZE_MAX}) {
        if (successor >= nodes_.size()) continue;
        nodes_[successor].predecessors.push_back(index);
        stack.emplace_back(successor, false);
      }
    }
  }

  bool IsUnder(size_t index, const Node& ancestor) const {
    return ancestor.entered <= nodes_[index].entered && nodes_[index].entered < ancestor.left;
  }

  size_t Outermost(size_t index) {
    while (outermost_[index] != index) {
      outermost_[index] = outermost_[outermost_[index]];
      index = outermost_[index];
    }
    return index;
  }

  void Collapse(size_t header) {
    std::vector<size_t> pending = nodes_[header].predecessors;
    while (!pending.empty()) {
      const size_t index = Outermost(pending.back());
      pending.pop_back();
      if (!IsUnder(index, nodes_[header])) continue;
      nodes_[header].is_header = true;
      if (index == header) continue;
      Node& node = nodes_[index];
      node.header = outermost_[index] = header;
      pending.insert(pending.end(), node.predecessors.begin(), node.predecessors.end());
    }
  }

  // Numbers a loop when it is first met, after those around it.
  std::optional<size_t> Number(std::optional<size_t> header, LoopNest& nest) {
    std::vector<size_t> unnumbered;
    for (; header && !nodes_[*header].loop; header = nodes_[*header].header)
      unnumbered.push_back(*header);
    std::optional<size_t> loop = header ? nodes_[*header].loop : std::nullopt;
    for (const size_t index : unnumbered | std::views::reverse) {
      nest.loops.push_back({index, loop});
      loop = nodes_[index].loop = nest.loops.size() - 1;
    }
    return loop;
  }

  const std::span<const Successors> instructions_;
  std::vector<Node> nodes_;
  std::vector<size_t> preorder_;
  std::vector<size_t> outermost_;  // Leads to the header of the widest loop so far, or to itself.
};

}  // namespace

LoopNest FindLoops(std::span<const Successors> instructions) {
  return LoopFinder(instructions).Nest();
}

}  // namespace rocprofd::analysis
