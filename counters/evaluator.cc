#include "counters/evaluator.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>

#include "counters/blocks.h"

namespace rocprofd::counters {
namespace {

using Operation = Step::Operation;

// Two limits bound the work of one evaluation. An MI300X has 352 values of a counter.
constexpr uint64_t kMaxValues = 4096;
constexpr size_t kMaxSteps = 16384;

bool IsBinary(Operation operation) {
  return operation >= Operation::kAdd && operation <= Operation::kDivide;
}

// A NaN propagates through every operation, and Evaluate() catches it at the end.
double Apply(Operation operation, double a, double b) {
  switch (operation) {
    case Operation::kSubtract:
      return a - b;
    case Operation::kMultiply:
      return a * b;
    case Operation::kDivide:
      return b == 0 ? NAN : a / b;
    case Operation::kMin:
      return b < a || std::isnan(b) ? b : a;
    case Operation::kMax:
      return b > a || std::isnan(b) ? b : a;
    default:
      return a + b;
  }
}

}  // namespace

struct Evaluator::Array {
  explicit Array(Extents size) : extents(size), values(size[0] * size[1] * size[2]) {}

  // Along a dimension of extent 1, the array has the same value at every index.
  double& at(const Extents& place) {
    size_t index = 0;
    for (size_t i = 0; i < place.size(); ++i) {
      index = index * extents[i] + (extents[i] == 1 ? 0 : place[i]);
    }
    return values[index];
  }

  template <typename Visit>
  void ForEachPlace(Visit visit) const {
    Extents place;
    for (place[0] = 0; place[0] < extents[0]; ++place[0]) {
      for (place[1] = 0; place[1] < extents[1]; ++place[1]) {
        for (place[2] = 0; place[2] < extents[2]; ++place[2]) visit(place);
      }
    }
  }

  static Extents Without(uint32_t dimensions, Extents size) {
    for (size_t i = 0; i < size.size(); ++i) {
      if (dimensions >> i & 1) size[i] = 1;
    }
    return size;
  }

  Extents extents;
  std::vector<double> values;
};

// Computes each definition once, however many formulas name it.
class Evaluator::Evaluation {
 public:
  Evaluation(const Evaluator& evaluator, ValuesOf values)
      : evaluator_(evaluator), values_(values) {}

  const Array& Of(uint32_t definition) {
    if (const auto known = known_.find(definition); known != known_.end()) return known->second;
    const Node& node = evaluator_.nodes_[definition];
    return known_.emplace(definition, node.formula.empty() ? Read(definition) : Run(node.formula))
        .first->second;
  }

 private:
  Array Read(uint32_t counter) {
    Array array(evaluator_.nodes_[counter].type.extents);
    const std::span<const double> values = values_(counter);
    if (values.size() == array.values.size()) {
      std::ranges::copy(values, array.values.begin());
    } else {
      std::ranges::fill(array.values, NAN);
    }
    return array;
  }

  Array Run(const Formula& formula) {
    std::vector<Array> stack;
    for (const Step& step : formula) {
      if (step.operation == Operation::kNumber) {
        stack.emplace_back(Extents{1, 1, 1}).values[0] = step.number;
      } else if (step.operation == Operation::kName) {
        stack.push_back(Of(step.index));
      } else if (IsBinary(step.operation)) {
        Array right = std::move(stack.back());
        stack.pop_back();
        stack.back() = Combine(step.operation, stack.back(), right);
      } else {
        stack.back() = Reduce(step, stack.back());
      }
    }
    return std::move(stack.back());
  }

  static Array Combine(Operation operation, Array& left, Array& right) {
    Array result(std::max(left.extents, right.extents));
    result.ForEachPlace([&](const Extents& place) {
      result.at(place) = Apply(operation, left.at(place), right.at(place));
    });
    return result;
  }

  static Array Reduce(const Step& step, Array& array) {
    Array result(Array::Without(step.dimensions, array.extents));
    array.ForEachPlace([&](const Extents& place) {
      double& value = result.at(place);
      if (step.operation == Operation::kSelect) {
        if (step.dimensions == 0 || place[std::countr_zero(step.dimensions)] == step.index)
          value = array.at(place);
        return;
      }
      bool is_first = true;
      for (size_t i = 0; i < place.size(); ++i) is_first &= place[i] < result.extents[i];
      value = is_first ? array.at(place) : Apply(step.operation, value, array.at(place));
    });
    if (step.operation == Operation::kMean) {
      const size_t count = array.values.size() / result.values.size();
      for (double& value : result.values) value /= static_cast<double>(count);
    }
    return result;
  }

  const Evaluator& evaluator_;
  const ValuesOf values_;
  std::map<uint32_t, Array> known_;
};

absl::StatusOr<Evaluator> Evaluator::Create(v1::CounterPlan plan) {
  if (plan.definitions_size() > kMaxDefinitions || plan.groups_size() > kMaxGroups) {
    return absl::InvalidArgumentError("there are too many counters");
  }
  Evaluator evaluator;
  evaluator.plan_ = std::move(plan);
  const auto& definitions = evaluator.plan_.definitions();
  evaluator.nodes_.resize(definitions.size());
  for (int i = 0; i < definitions.size(); ++i) evaluator.indices_.emplace(definitions[i].name(), i);
  for (int i = 0; i < definitions.size(); ++i) RETURN_IF_ERROR(evaluator.Resolve(i, 0));
  RETURN_IF_ERROR(evaluator.FindGroups());
  return evaluator;
}

absl::Status Evaluator::Resolve(uint32_t definition, int depth) {
  const v1::CounterDefinition& defined = DefinitionAt(definition);
  Node& node = nodes_[definition];
  const std::string context = defined.name().substr(0, kMaxNameBytes);
  if (node.state == Node::State::kResolving) {
    return absl::InvalidArgumentError(context + " is defined by itself");
  }
  if (depth + node.height > kMaxDepth) {
    return absl::InvalidArgumentError(context + " is used through too many other metrics");
  }
  if (node.state == Node::State::kResolved) return absl::OkStatus();
  if (IsRaw(defined)) return WithContext(ResolveCounter(definition), context);

  node.state = Node::State::kResolving;
  absl::StatusOr<Formula> formula = ParseFormula(defined.formula());
  RETURN_IF_ERROR(WithContext(formula.status(), context));
  steps_ += formula->size();
  if (steps_ > kMaxSteps) return absl::InvalidArgumentError("the formulas are too long in all");
  for (Step& step : *formula) {
    if (step.operation == Operation::kName) RETURN_IF_ERROR(ResolveName(step, node, depth));
  }
  const absl::StatusOr<Type> type = TypeOf(*formula);
  RETURN_IF_ERROR(WithContext(type.status(), context));
  node.type = *type;
  node.formula = *std::move(formula);
  node.state = Node::State::kResolved;
  return absl::OkStatus();
}

absl::Status Evaluator::ResolveCounter(uint32_t definition) {
  const v1::CounterDefinition& counter = DefinitionAt(definition);
  Node& node = nodes_[definition];
  bool is_valid =
      std::ranges::equal(counter.dimensions(), kDimensions, {}, &v1::CounterDimension::name);
  for (int i = 0; is_valid && i < counter.dimensions_size(); ++i) {
    node.type.extents[i] = counter.dimensions(i).extent();
    is_valid = node.type.extents[i] != 0 && node.type.extents[i] <= kMaxValues;
  }
  if (!is_valid || ValueCount(counter) > kMaxValues) {
    return absl::InvalidArgumentError("its dimensions are not those of any GPU");
  }
  node.type.degree = 1;
  node.inputs = {definition};
  node.state = Node::State::kResolved;
  return absl::OkStatus();
}

// From here on, a name's `index` is that of its definition.
absl::Status Evaluator::ResolveName(Step& step, Node& node, int depth) {
  const std::optional<uint32_t> index = IndexOf(step.name);
  if (!index) {
    const auto constant = plan_.constants().find(step.name);
    if (constant == plan_.constants().end()) {
      return absl::InvalidArgumentError(fmt::format("{:.128} has no definition", step.name));
    }
    step = {.operation = Operation::kNumber, .number = constant->second};
    return absl::OkStatus();
  }
  RETURN_IF_ERROR(Resolve(*index, depth + 1));
  step.index = *index;
  if (std::ranges::count(node.parts, *index) != 0) return absl::OkStatus();
  const Node& part = nodes_[*index];
  node.parts.push_back(*index);
  node.height = std::max(node.height, part.height + 1);
  std::vector<uint32_t> inputs;
  std::ranges::set_union(node.inputs, part.inputs, std::back_inserter(inputs));
  node.inputs = std::move(inputs);
  return absl::OkStatus();
}

absl::StatusOr<Evaluator::Type> Evaluator::TypeOf(const Formula& formula) const {
  auto covers = [](const Extents& wide, const Extents& narrow) {
    return std::ranges::equal(wide, narrow,
                              [](uint32_t a, uint32_t b) { return b == a || b == 1; });
  };
  std::vector<Type> stack;
  for (const Step& step : formula) {
    if (step.operation == Operation::kNumber || step.operation == Operation::kName) {
      stack.push_back(step.operation == Operation::kName ? nodes_[step.index].type : Type());
    } else if (IsBinary(step.operation)) {
      const Type right = stack.back();
      stack.pop_back();
      Type& left = stack.back();
      if (!covers(left.extents, right.extents) && !covers(right.extents, left.extents)) {
        return absl::InvalidArgumentError(
            "it combines counters of different dimensions; add _sum to their names");
      }
      left.extents = std::max(left.extents, right.extents);
      left.degree = step.operation == Operation::kMultiply ? left.degree + right.degree
                    : step.operation == Operation::kDivide ? left.degree - right.degree
                                                           : std::max(left.degree, right.degree);
    } else {
      Extents& extents = stack.back().extents;
      if (step.operation == Operation::kSelect) {
        const uint32_t extent =
            step.dimensions == 0 ? 1 : extents[std::countr_zero(step.dimensions)];
        if (step.index >= extent) {
          return absl::InvalidArgumentError(fmt::format(
              "it selects index {} of a dimension whose last is {}", step.index, extent - 1));
        }
      }
      extents = Array::Without(step.dimensions, extents);
    }
  }
  return stack.back();
}

absl::Status Evaluator::FindGroups() {
  for (int i = 0; i < plan_.groups_size(); ++i) {
    for (const uint32_t counter : plan_.groups(i).counters()) {
      if (counter >= nodes_.size() || !nodes_[counter].formula.empty()) {
        return absl::InvalidArgumentError("a group has something that is no counter");
      }
      nodes_[counter].groups |= uint64_t{1} << i;
    }
  }
  for (Node& node : nodes_) {
    if (node.formula.empty()) continue;
    node.groups = UINT64_MAX;
    for (const uint32_t input : node.inputs) node.groups &= nodes_[input].groups;
  }
  return absl::OkStatus();
}

std::optional<uint32_t> Evaluator::IndexOf(std::string_view name) const {
  const auto index = indices_.find(ToAbsl(name));
  return index == indices_.end() ? std::nullopt : std::optional(index->second);
}

std::optional<double> Evaluator::Evaluate(uint32_t definition, ValuesOf values) const {
  for (const uint32_t input : InputsOf(definition)) {
    if (values(input).empty()) return std::nullopt;
  }
  Evaluation evaluation(*this, values);
  const std::vector<double>& result = evaluation.Of(definition).values;
  const double sum = std::accumulate(result.begin(), result.end(), 0.0);
  return std::isfinite(sum) ? std::optional(sum) : std::nullopt;
}

}  // namespace rocprofd::counters
