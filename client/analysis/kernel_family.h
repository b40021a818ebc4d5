// Tells what sort of work a kernel does from its name, by the habits of the usual libraries.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"

namespace rocprofd::analysis {

enum class Family : uint8_t {
  kOther,
  kCollective,
  kAttention,
  kConvolution,
  kGemm,
  kFft,
  kNormalization,
  kQuantization,
  kCopy,
  kElementwise,
  kIndexing,
  kReduction,
};

// Takes a demangled name.
Family FamilyOf(std::string_view kernel);
inline bool IsCollective(std::string_view kernel) {
  return FamilyOf(kernel) == Family::kCollective;
}

// Makes the kernels whose names match `regex` count as collectives too. Call it before any other
// thread runs.
absl::Status AddCollectiveNames(const std::string& regex);

// The families' names are part of the output formats.
std::string_view NameOf(Family family);

}  // namespace rocprofd::analysis
