// Computes a plan's metrics from the values of its raw counters. The plan may come from a capture,
// so nothing in it is trusted. An Evaluator is a value, and its const functions serve any thread.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "counters/formula.h"
#include "rocprofd/v1/counters.pb.h"

namespace rocprofd::counters {

// The limits of one plan.
inline constexpr int kMaxDefinitions = 2048;
inline constexpr int kMaxGroups = 64;
// How deeply metrics may use other metrics.
inline constexpr int kMaxDepth = 32;

// Definitions are known by their indices in the plan.
class Evaluator {
 public:
  // Gives the values of a raw counter, or an empty span if it was not counted.
  using ValuesOf = absl::FunctionRef<std::span<const double>(uint32_t counter)>;

  // Errors are InvalidArgument.
  static absl::StatusOr<Evaluator> Create(v1::CounterPlan plan);

  const v1::CounterPlan& plan() const { return plan_; }
  std::optional<uint32_t> IndexOf(std::string_view name) const;
  const v1::CounterDefinition& DefinitionAt(uint32_t index) const {
    return plan_.definitions(static_cast<int>(index));
  }
  // Returns the definitions that a metric's formula names, each once.
  const std::vector<uint32_t>& PartsOf(uint32_t definition) const {
    return nodes_[definition].parts;
  }
  // Returns the raw counters that a definition needs, in ascending order.
  const std::vector<uint32_t>& InputsOf(uint32_t definition) const {
    return nodes_[definition].inputs;
  }
  // Whether the group counts all of the definition's inputs.
  bool IsInGroup(uint32_t definition, uint32_t group) const {
    return group < kMaxGroups && (nodes_[definition].groups >> group & 1) != 0;
  }
  // Whether no single group counts all of the definition's inputs.
  bool MixesPasses(uint32_t definition) const { return nodes_[definition].groups == 0; }
  // Whether the value grows with the time that is counted, as bytes do and a hit rate does not.
  bool IsTotal(uint32_t definition) const { return nodes_[definition].type.degree == 1; }

  // Returns the value, summed over the dimensions that remain. There is none if an input has no
  // values, or if the formula divides by zero.
  std::optional<double> Evaluate(uint32_t definition, ValuesOf values) const;

 private:
  using Extents = std::array<uint32_t, 3>;
  struct Array;
  class Evaluation;

  struct Type {
    Extents extents = {1, 1, 1};
    double degree = 0;  // Doubling all counts multiplies the value by 2 to this power.
  };
  struct Node {
    enum class State : uint8_t { kNew, kResolving, kResolved };

    State state = State::kNew;
    Formula formula;  // Empty for a raw counter. Constants have become numbers.
    Type type;
    int height = 0;
    std::vector<uint32_t> parts, inputs;
    uint64_t groups = 0;
  };

  absl::Status Resolve(uint32_t definition, int depth);
  absl::Status ResolveCounter(uint32_t definition);
  absl::Status ResolveName(Step& step, Node& node, int depth);
  absl::StatusOr<Type> TypeOf(const Formula& formula) const;
  absl::Status FindGroups();

  v1::CounterPlan plan_;
  absl::flat_hash_map<std::string, uint32_t> indices_;
  std::vector<Node> nodes_;
  size_t steps_ = 0;
};

}  // namespace rocprofd::counters
