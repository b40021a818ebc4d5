// The counters and derived metrics of one architecture, by name: our own, and those of ROCm's file
// where that is installed. A value; its const functions serve any thread.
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

  // Our own definitions. It fails for an architecture without counters.
  static absl::StatusOr<Catalog> BuiltIn(std::string_view architecture);

  // Adds the names that it lacks, from the text of a counter_defs.yaml or config.yaml of any
  // release. Ours stay, since some of ROCm's formulas are wrong. It is too slow for an event loop.
  absl::Status AddRocmDefinitions(const std::string& yaml);

  // Adds or replaces a user's own, unless that is for other architectures.
  absl::Status Define(v1::CounterDefinition definition_untrusted);

  // It also knows each raw counter with _sum, _avr, _min or _max after it, and in accumulate().
  std::optional<v1::CounterDefinition> FindExactly(std::string_view name) const;
  // The same in any case, as long as that leaves no doubt. The error suggests a name.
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
