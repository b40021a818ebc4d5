// The values of --kernel-time, --rendezvous and --pc-weights. The launcher parses them to report
// mistakes, and the preload to obey them. Parsers throw std::invalid_argument.
#pragma once

#include <regex.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rocprofd::vgpu {

// Throws std::invalid_argument, whose message quotes `text` and goes on with `reason`.
[[noreturn]] void RejectValue(std::string_view text, const std::string& reason);
std::string Lowercase(std::string_view text);

// A POSIX extended regular expression that may match anywhere in a kernel's name.
class NamePattern {
 public:
  explicit NamePattern(std::string_view text);

  bool Matches(const std::string& name) const;
  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::shared_ptr<regex_t> regex_;
};

// How long a kernel runs.
struct KernelTime {
  enum class Kind { kFixed, kForever, kFromKernarg };

  static KernelTime Parse(std::string_view text);

  Kind kind = Kind::kFixed;
  uint64_t fixed_ns = 0;
};

// [REGEX=]TIME
struct KernelTimeRule {
  static KernelTimeRule Parse(std::string_view text);

  std::optional<NamePattern> pattern;
  KernelTime time;
};

// REGEX=PEERS
struct RendezvousRule {
  static RendezvousRule Parse(std::string_view text);

  NamePattern pattern;
  uint32_t peers;
};

inline constexpr size_t kMaxPcWeights = 32;

struct PcWeight {
  uint32_t offset;  // In bytes from the kernel's first instruction.
  uint32_t weight;
};

// REGEX=OFFSET:WEIGHT,...
struct PcWeightsRule {
  static PcWeightsRule Parse(std::string_view text);

  NamePattern pattern;
  std::vector<PcWeight> weights;
};

}  // namespace rocprofd::vgpu
