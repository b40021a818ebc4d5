// The counters and derived metrics of one architecture, by name: our own, and those of ROCm's file
// where that is installed. A Catalog is a value, and its const functions serve any thread.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"
#include "counters/definitions_file.h"
#include "rocprofd/v1/counters.pb.h"

namespace rocprofd::counters {

class Catalog {
 public:
  using Definitions = std::map<std::string, v1::CounterDefinition, std::less<>>;

  // Returns our own definitions, or an error for an architecture without counters.
  static absl::StatusOr<Catalog> BuiltIn(std::string_view architecture);

  // Adds the names that the catalog lacks, from the text of a counter_defs.yaml or config.yaml of
  // any release. Our definitions stay, since some of ROCm's formulas are wrong. Parsing is too slow
  // for an event loop.
  absl::Status AddRocmDefinitions(const std::string& yaml);

  // Adds a user's definition, replacing any of the same name, unless it is for other architectures.
  absl::Status Define(v1::CounterDefinition definition_untrusted);

  // Besides the definitions, it finds each raw counter with _sum, _avr, _min or _max after it, and
  // in accumulate().
  std::optional<v1::CounterDefinition> FindExactly(std::string_view name) const;
  // Finds a name in any letter case, as long as only one matches. The error suggests a name.
  absl::StatusOr<v1::CounterDefinition> Find(std::string_view name_untrusted) const;

  const std::string& architecture() const { return architecture_; }
  const Definitions& definitions() const { return definitions_; }

 private:
  bool Applies(const v1::CounterDefinition& definition) const;
  const v1::CounterDefinition* FindRaw(std::string_view name) const;

  std::string architecture_;
  Definitions definitions_;
};

}  // namespace rocprofd::counters
