#include "virtual-gpu/node/kernel_rules.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstdio>
#include <stdexcept>

namespace rocprofd::vgpu {
namespace {

struct Unit {
  std::string_view name;
  double nanoseconds;
};
constexpr std::array<Unit, 9> kUnits = {{{"ns", 1},
                                         {"us", 1e3},
                                         {"µs", 1e3},
                                         {"ms", 1e6},
                                         {"s", 1e9},
                                         {"sec", 1e9},
                                         {"m", 60e9},
                                         {"min", 60e9},
                                         {"h", 3600e9}}};
constexpr double kLongestNs = 1e18;

std::optional<uint64_t> ParseDurationNs(std::string_view text) {
  double amount = 0;
  const auto [rest, error] = std::from_chars(text.begin(), text.end(), amount);
  if (error != std::errc() || !(amount >= 0)) return std::nullopt;
  std::string_view suffix(rest, text.end());
  if (suffix.starts_with(' ')) suffix.remove_prefix(1);
  if (suffix.empty() && amount == 0) return 0;
  const auto* unit = std::ranges::find(kUnits, suffix, &Unit::name);
  if (unit == kUnits.end() || amount * unit->nanoseconds > kLongestNs) return std::nullopt;
  return std::llround(amount * unit->nanoseconds);
}

}  // namespace

void RejectValue(std::string_view text, const std::string& reason) {
  throw std::invalid_argument("'" + std::string(text) + "' " + reason);
}

std::string Lowercase(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

NamePattern::NamePattern(std::string_view text) : text_(text) {
  if (text.empty()) throw std::invalid_argument("the pattern before '=' is empty");
  if (text.find('\n') != std::string_view::npos) RejectValue(text, "has a line break");
  auto regex = std::make_unique<regex_t>();
  if (const int error = regcomp(regex.get(), text_.c_str(), REG_EXTENDED | REG_NOSUB)) {
    std::array<char, BUFSIZ> reason;
    regerror(error, regex.get(), reason.data(), reason.size());
    RejectValue(text, std::string("is not a regular expression: ") + reason.data());
  }
  regex_.reset(regex.release(), [](regex_t* compiled) {
    regfree(compiled);
    delete compiled;
  });
}

bool NamePattern::Matches(const std::string& name) const {
  return regexec(regex_.get(), name.c_str(), 0, nullptr, 0) == 0;
}

KernelTime KernelTime::Parse(std::string_view text) {
  const std::string lower = Lowercase(text);
  if (lower == "forever") return {.kind = Kind::kForever};
  if (lower == "kernarg") return {.kind = Kind::kFromKernarg};
  if (const auto duration_ns = ParseDurationNs(lower)) return {.fixed_ns = *duration_ns};
  RejectValue(text, "is not a kernel time; write one like 10us, 1.5ms, 2s, 0, forever or kernarg");
}

KernelTimeRule KernelTimeRule::Parse(std::string_view text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) return {.time = KernelTime::Parse(text)};
  return {NamePattern(text.substr(0, equals)), KernelTime::Parse(text.substr(equals + 1))};
}

RendezvousRule RendezvousRule::Parse(std::string_view text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) RejectValue(text, "is not REGEX=PEERS, as in all_reduce=8");
  const std::string_view count = text.substr(equals + 1);
  uint32_t peers = 0;
  const auto [rest, error] = std::from_chars(count.begin(), count.end(), peers);
  if (error != std::errc() || rest != count.end() || peers == 0) {
    RejectValue(count, "is not a number of peers; write a whole number from 1 up");
  }
  return {NamePattern(text.substr(0, equals)), peers};
}

PcWeightsRule PcWeightsRule::Parse(std::string_view text) {
  const size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) RejectValue(text, "is not REGEX=OFFSET:WEIGHT,...");
  PcWeightsRule rule = {NamePattern(text.substr(0, equals))};
  for (size_t start = equals + 1; start <= text.size();) {
    const std::string item(text.substr(start, text.find(',', start) - start));
    start += item.size() + 1;
    int offset = 0;
    int weight = 0;
    char excess = 0;
    if (sscanf(item.c_str(), "%9i:%6d%c", &offset, &weight, &excess) != 2 || offset < 0 ||
        weight <= 0) {
      RejectValue(item, "is not OFFSET:WEIGHT, as in 0x1c:70");
    }
    rule.weights.push_back({static_cast<uint32_t>(offset), static_cast<uint32_t>(weight)});
  }
  if (rule.weights.size() > kMaxPcWeights) RejectValue(text, "has more than 32 offsets");
  return rule;
}

}  // namespace rocprofd::vgpu
