// Parses the formula of a derived metric, in the grammar of rocprofiler-sdk:
//
//   + - * / and brackets, names and numbers
//   reduce(FORMULA, sum|avr|min|max)         over all dimensions
//   reduce(FORMULA, sum, [DIMENSION_XCC])    over some
//   select(FORMULA, [DIMENSION_XCC=[0]])     keeps one index
//   accumulate(COUNTER, HIGH_RES|LOW_RES|NONE)
//
// A formula may be a tenant's or a capture's. Pure functions, for any thread.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"
#include "rocprofd/v1/counters.pb.h"

namespace rocprofd::counters {

inline constexpr size_t kMaxFormulaBytes = 4096;
inline constexpr size_t kMaxNameBytes = 128;

// One step of a stack machine.
struct Step {
  enum class Operation : uint8_t {
    // Operands push a value.
    kNumber,
    kName,
    // Binary operators replace two values by one.
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    // Reductions replace the top value.
    kSum,
    kMean,
    kMin,
    kMax,
    kSelect,
  };

  Operation operation;
  double number = 0;
  std::string name;
  // The dimensions that a reduction removes, as bits by their places in kDimensions. Other GPUs
  // have further dimensions, such as WGP, which have one index here and so no bit.
  uint32_t dimensions = 0;
  uint32_t index = 0;  // The index that kSelect keeps.
};

// The steps are in postfix order, and leave exactly one value.
using Formula = std::vector<Step>;

// Errors are InvalidArgument, and say where.
absl::StatusOr<Formula> ParseFormula(std::string_view text_untrusted);

// Whether a formula could use the text as a name.
bool IsIdentifier(std::string_view text);

// Splits a name like "accumulate(SQ_LEVEL_WAVES,HIGH_RES)", as a Step spells it, into the counter
// and the resolution.
std::optional<std::pair<std::string_view, v1::CounterDefinition::Accumulation>> SplitAccumulation(
    std::string_view name);

}  // namespace rocprofd::counters
