#include "counters/formula.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "counters/blocks.h"

namespace rocprofd::counters {
namespace {

using Operation = Step::Operation;

constexpr int kMaxNesting = 32;
constexpr uint32_t kAllDimensions = (1 << std::size(kDimensions)) - 1;
constexpr std::string_view kAbsentDimensions[] = {"AID", "SHADER_ARRAY", "WGP", "AGENT"};
constexpr std::string_view kAccumulate = "accumulate(";
constexpr std::pair<std::string_view, Operation> kReductions[] = {{"sum", Operation::kSum},
                                                                  {"avr", Operation::kMean},
                                                                  {"min", Operation::kMin},
                                                                  {"max", Operation::kMax}};

bool IsOfName(char c) { return absl::ascii_isalnum(c) || c == '_'; }

class Parser {
 public:
  explicit Parser(std::string_view text) : text_(text) {}

  absl::StatusOr<Formula> Parse() && {
    RETURN_IF_ERROR(Sum());
    SkipSpaces();
    if (at_ != text_.size()) return Expected("an operator");
    return std::move(steps_);
  }

 private:
  absl::Status Sum() {
    RETURN_IF_ERROR(Product());
    while (Take('+') || Take('-')) {
      const Operation operation = text_[at_ - 1] == '+' ? Operation::kAdd : Operation::kSubtract;
      RETURN_IF_ERROR(Product());
      steps_.push_back({operation});
    }
    return absl::OkStatus();
  }

  absl::Status Product() {
    RETURN_IF_ERROR(Factor());
    while (Take('*') || Take('/')) {
      const Operation operation = text_[at_ - 1] == '*' ? Operation::kMultiply : Operation::kDivide;
      RETURN_IF_ERROR(Factor());
      steps_.push_back({operation});
    }
    return absl::OkStatus();
  }

  // All recursion goes through here.
  absl::Status Factor() {
    if (++nesting_ > kMaxNesting) return Expected("fewer brackets");
    RETURN_IF_ERROR(Operand());
    --nesting_;
    return absl::OkStatus();
  }

  absl::Status Operand() {
    if (Take('-')) {
      steps_.push_back({Operation::kNumber});
      RETURN_IF_ERROR(Factor());
      steps_.push_back({Operation::kSubtract});
      return absl::OkStatus();
    }
    if (Take('(')) {
      RETURN_IF_ERROR(Sum());
      return Need(')');
    }
    const std::string_view word = Word();
    if (word.empty()) {
      Step number{Operation::kNumber};
      const bool may_be_number =
          at_ < text_.size() && (absl::ascii_isdigit(text_[at_]) || text_[at_] == '.');
      if (!may_be_number || !TakeNumber(number.number)) return Expected("a name or a number");
      steps_.push_back(number);
    } else if (Take('(')) {
      RETURN_IF_ERROR(Call(word));
      return Need(')');
    } else {
      steps_.push_back({.operation = Operation::kName, .name = std::string(word)});
    }
    return absl::OkStatus();
  }

  absl::Status Call(std::string_view function) {
    if (function == "accumulate") return Accumulate();
    if (function != "reduce" && function != "select") {
      return ExpectedFor(function, "reduce, select or accumulate");
    }
    RETURN_IF_ERROR(Sum());
    RETURN_IF_ERROR(Need(','));
    return function == "reduce" ? Reduce() : Select();
  }

  absl::Status Accumulate() {
    const std::string_view counter = Word();
    if (counter.empty()) return Expected("a counter");
    RETURN_IF_ERROR(Need(','));
    const std::string_view resolution = Word();
    std::string name = fmt::format("{}{},{})", kAccumulate, counter, resolution);
    if (resolution == "NONE") {
      name = counter;
    } else if (!SplitAccumulation(name)) {
      return ExpectedFor(resolution, "HIGH_RES, LOW_RES or NONE");
    }
    steps_.push_back({.operation = Operation::kName, .name = std::move(name)});
    return absl::OkStatus();
  }

  absl::Status Reduce() {
    const std::string_view word = Word();
    const auto* reduction =
        std::ranges::find_if(kReductions, [&](const auto& known) { return known.first == word; });
    if (reduction == std::end(kReductions)) return ExpectedFor(word, "sum, avr, min or max");
    Step step{.operation = reduction->second, .dimensions = kAllDimensions};
    if (Take(',')) {
      RETURN_IF_ERROR(Need('['));
      step.dimensions = 0;
      do {
        ASSIGN_OR_RETURN(const uint32_t bit, Dimension());
        step.dimensions |= bit;
      } while (Take(','));
      RETURN_IF_ERROR(Need(']'));
    }
    steps_.push_back(step);
    return absl::OkStatus();
  }

  absl::Status Select() {
    RETURN_IF_ERROR(Need('['));
    do {
      Step step{Operation::kSelect};
      ASSIGN_OR_RETURN(step.dimensions, Dimension());
      RETURN_IF_ERROR(Need('='));
      RETURN_IF_ERROR(Need('['));
      if (!TakeNumber(step.index)) return Expected("an index");
      RETURN_IF_ERROR(Need(']'));
      steps_.push_back(step);
    } while (Take(','));
    return Need(']');
  }

  absl::StatusOr<uint32_t> Dimension() {
    constexpr std::string_view kPrefix = "DIMENSION_";
    const std::string_view word = Word();
    const std::string_view name = word.starts_with(kPrefix) ? word.substr(kPrefix.size()) : word;
    const std::string_view* known = std::ranges::find(kDimensions, name);
    if (known != std::end(kDimensions)) return uint32_t{1} << (known - kDimensions);
    if (std::ranges::count(kAbsentDimensions, name) != 0) return uint32_t{0};
    return ExpectedFor(word, "DIMENSION_XCC, DIMENSION_INSTANCE or DIMENSION_SHADER_ENGINE");
  }

  void SkipSpaces() {
    while (at_ < text_.size() && absl::ascii_isspace(text_[at_])) ++at_;
  }

  bool Take(char c) {
    SkipSpaces();
    if (at_ == text_.size() || text_[at_] != c) return false;
    ++at_;
    return true;
  }

  template <typename Number>
  bool TakeNumber(Number& number) {
    SkipSpaces();
    const auto [end, error] =
        std::from_chars(text_.data() + at_, text_.data() + text_.size(), number);
    if (error == std::errc()) at_ = end - text_.data();
    return error == std::errc();
  }

  // Returns "" if no name comes next.
  std::string_view Word() {
    SkipSpaces();
    const size_t first = at_;
    if (at_ < text_.size() && !absl::ascii_isdigit(text_[at_])) {
      while (at_ < text_.size() && IsOfName(text_[at_])) ++at_;
    }
    return text_.substr(first, at_ - first);
  }

  absl::Status Need(char c) { return Take(c) ? absl::OkStatus() : Expected({'\'', c, '\''}); }

  absl::Status ExpectedFor(std::string_view word, const std::string& what) {
    at_ = word.data() - text_.data();
    return Expected(what);
  }

  absl::Status Expected(const std::string& what) const {
    return absl::InvalidArgumentError(
        at_ == text_.size()
            ? fmt::format("expected {} at the end of the formula", what)
            : fmt::format("expected {} at column {} of the formula", what, at_ + 1));
  }

  const std::string_view text_;
  size_t at_ = 0;
  int nesting_ = 0;
  Formula steps_;
};

}  // namespace

absl::StatusOr<Formula> ParseFormula(std::string_view text_untrusted) {
  if (text_untrusted.size() > kMaxFormulaBytes) {
    return absl::InvalidArgumentError(
        fmt::format("the formula is longer than {} bytes", kMaxFormulaBytes));
  }
  return Parser(text_untrusted).Parse();
}

bool IsIdentifier(std::string_view text) {
  return !text.empty() && text.size() <= kMaxNameBytes && !absl::ascii_isdigit(text.front()) &&
         std::ranges::all_of(text, IsOfName);
}

std::optional<std::pair<std::string_view, v1::CounterDefinition::Accumulation>> SplitAccumulation(
    std::string_view name) {
  const size_t comma = name.find(',');
  if (!name.starts_with(kAccumulate) || comma == name.npos) return std::nullopt;
  const std::string_view counter = name.substr(kAccumulate.size(), comma - kAccumulate.size());
  if (name.substr(comma) == ",HIGH_RES)")
    return std::pair(counter, v1::CounterDefinition::ACCUMULATION_HIGH_RES);
  if (name.substr(comma) == ",LOW_RES)")
    return std::pair(counter, v1::CounterDefinition::ACCUMULATION_LOW_RES);
  return std::nullopt;
}

}  // namespace rocprofd::counters
