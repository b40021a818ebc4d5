// Lets CLI11 options take values with units. CLI11 is slow to compile: include this only where
// flags are declared.
#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "base/units.h"

namespace rocprofd {

// Makes a validator for Option::transform(), which replaces the text with the number that `parse`
// makes of it.
inline CLI::Validator Parsed(absl::StatusOr<uint64_t> (*parse)(std::string_view)) {
  return {[parse](std::string& text) {
            const absl::StatusOr<uint64_t> value = parse(text);
            if (value.ok()) text = std::to_string(*value);
            return MessageOf(value.status());
          },
          ""};
}

template <typename Target>
CLI::Option* AddDuration(CLI::App& app, const std::string& name, Target& ns,
                         const std::string& help) {
  return app.add_option(name, ns, help)->transform(Parsed(ParseDuration))->type_name("DURATION");
}

template <typename Target>
CLI::Option* AddSize(CLI::App& app, const std::string& name, Target& bytes,
                     const std::string& help) {
  return app.add_option(name, bytes, help)->transform(Parsed(ParseSize))->type_name("SIZE");
}

}  // namespace rocprofd
