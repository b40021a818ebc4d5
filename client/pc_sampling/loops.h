// Finds the loops of a function from its control flow. A branch backwards is not enough to tell,
// since compilers also move rare blocks to a function's end and jump back from there.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

namespace rocprofd::analysis {

// Where a wave can go from one instruction. Instructions are known by their index.
struct Successors {
  bool falls_through = true;
  std::optional<size_t> target;
};

struct LoopNest {
  struct Loop {
    size_t header;                 // The instruction at which each iteration begins.
    std::optional<size_t> parent;  // An earlier loop.
  };

  std::vector<Loop> loops;                       // In the order of their first instructions.
  std::vector<std::optional<size_t>> innermost;  // For each instruction.
};

LoopNest FindLoops(std::span<const Successors> instructions);

}  // namespace rocprofd::analysis
