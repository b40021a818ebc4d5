// Shorthands for declaring commands and flags. CLI11 is slow to compile, so only the files that
// declare flags include this header.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/flags.h"
#include "client/cli/command.h"
#include "client/cli/sessions/option_parsing.h"

namespace rocprofd::cli {

// A subcommand, and the options that its flags fill in for its function.
template <typename Options>
struct Declared {
  CLI::App& command;
  Options& options;
};

// Adds a subcommand that calls `function`. The options live as long as the subcommand does.
template <typename Options>
Declared<Options> Declare(Commands& commands, CLI::App& parent, const std::string& name,
                          const std::string& help,
                          Outcome (*function)(const Globals&, const Options&)) {
  const auto options = std::make_shared<Options>();
  return {commands.Add(parent, name, help,
                       [=](const Globals& globals) { return function(globals, *options); }),
          *options};
}

// Adds a flag that may be repeated. Each use takes one word, so that it cannot swallow the next.
template <typename Value>
CLI::Option* AddRepeatable(CLI::App& command, const std::string& name, std::vector<Value>& values,
                           const std::string& help = "") {
  return command.add_option(name, values, help)->allow_extra_args(false);
}

// Adds a repeatable flag whose word may also hold several values, with commas between them.
template <typename Value>
CLI::Option* AddList(CLI::App& command, const std::string& name, std::vector<Value>& values,
                     const std::string& help) {
  return AddRepeatable(command, name, values, help)->delimiter(',');
}

// Adds a flag that takes a decimal or hexadecimal number.
template <typename Target>
CLI::Option* AddNumber(CLI::App& command, const std::string& name, Target& number,
                       const std::string& help) {
  return command.add_option(name, number, help)->transform(Parsed(ParseNumber))->type_name("N");
}

// Adds an option that the help shows and CLI11 accepts, but that only AssignWords() acts on.
inline CLI::Option* AddForHelp(CLI::App& command, const std::string& name,
                               const std::string& help) {
  const CLI::callback_t ignore = [](const CLI::results_t&) { return true; };
  return command.add_option(name, ignore, help);
}

// Returns a check that a number is above 0, which adds nothing to the help.
inline CLI::Validator Positive() { return CLI::Validator(CLI::PositiveNumber).description(""); }

}  // namespace rocprofd::cli
